import type { CanActivate, ExecutionContext, Type } from '@nestjs/common';
import { ExecutionContextHost } from '@nestjs/core/helpers/execution-context-host.js';
import { isObservable, lastValueFrom } from 'rxjs';
import type { AguiCaller } from '../interfaces/user.js';
import { refusal } from '../protocol/errors.js';
import type { NestModule } from './module-lookup.js';
import type { Locator, ProviderResolver } from './provider-resolver.js';

type Handler = (...args: never[]) => unknown;

/** Throws unless the guards let this caller through. */
export type GuardCheck = (caller: Required<AguiCaller>) => Promise<void>;

export async function runGuards(guards: Locator<CanActivate>[], context: ExecutionContext): Promise<void> {
  for (const locate of guards) {
    const guard = await locate(context.switchToHttp().getRequest());
    const verdict = await guard.canActivate(context);
    const allowed = isObservable(verdict) ? await lastValueFrom(verdict) : verdict;
    if (!allowed) throw refusal('forbidden', 'You may not do this.');
  }
}

/** The `@UseGuards` of a class and one of its methods, to be run as Nest runs a route's. */
export async function guardsOf(
  resolver: ProviderResolver,
  module: NestModule,
  type: Type,
  handler: Handler,
): Promise<GuardCheck> {
  const declared = [type, handler].flatMap(
    (target) => (Reflect.getMetadata('__guards__', target) ?? []) as (Type<CanActivate> | CanActivate)[],
  );
  const guards = await Promise.all(declared.map((guard) => resolver.locate(guard, module)));
  return async ({ request, response }) => {
    if (guards.length) await runGuards(guards, new ExecutionContextHost([request, response], type, handler));
  };
}
