import type { AgentCapabilities } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { FrameworkAdapter, frameworkCapabilities, type LoopItem } from '../../adapter/src/index.js';
import type { MastraAgent, MastraOptions } from './types.js';

/** Serves a Mastra `Agent`. */
@Injectable()
export class MastraAdapter extends FrameworkAdapter<MastraAgent, LoopItem, MastraOptions> {
  readonly framework = 'mastra';
  readonly capabilities: AgentCapabilities = frameworkCapabilities({
    multiAgent: { handoffs: false },
    multimodal: { input: { image: true, pdf: true } },
    custom: { nestedEdits: false },
  });
  readonly durable = true;
  protected readonly packages = ['@mastra/core'];
  protected readonly load = () => import('./agent-loop.js');

  constructor() {
    super();
    // Mastra reports usage to its makers unless this is set, and has no other switch. "0" lets it.
    process.env.MASTRA_TELEMETRY_DISABLED ||= '1';
  }
}
