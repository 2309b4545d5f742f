import { Controller, type Type } from '@nestjs/common';
import { AguiGuarded } from '../auth/agui.guard.js';
import type { RouteOptions } from '../config/options.js';
import { AgentsController, DefaultAgentController } from './agents.controller.js';
import { ApprovalsController } from './approvals.controller.js';
import { AttachmentsController } from './attachments.controller.js';
import { ThreadsController } from './threads.controller.js';

/** Subclasses, so that each app's prefix and decorators stay its own. */
export function controllersFor({ prefix, defaultAgent, controllerDecorators }: RouteOptions): Type[] {
  const bases: Type[] = [
    ThreadsController,
    ApprovalsController,
    AttachmentsController,
    AgentsController,
    ...(defaultAgent ? [DefaultAgentController] : []),
  ];
  return bases.map((Base) => {
    const Mounted = class extends Base {};
    Object.defineProperty(Mounted, 'name', { value: `Agui${Base.name}` });
    // The module's guard goes on last, so that guards among the app's decorators run before it.
    for (const decorate of [Controller(prefix), ...controllerDecorators, AguiGuarded()]) decorate(Mounted);
    return Mounted;
  });
}
