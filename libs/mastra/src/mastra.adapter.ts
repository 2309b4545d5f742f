import type { AgentCapabilities } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { importPeer, type AguiAdapter, type AguiOutput, type FrameworkCall } from '../../../src/index.js';
import { runApprovedCall, streamRun, toolLoopCapabilities, type LoopItem } from '../../tool-loop/src/index.js';
import type { Context, MastraAgent, MastraOptions } from './types.js';

/** Serves a Mastra `Agent`. */
@Injectable()
export class MastraAdapter implements AguiAdapter<MastraAgent, LoopItem, MastraOptions> {
  readonly framework = 'mastra';
  readonly capabilities: AgentCapabilities = toolLoopCapabilities;
  private runtime?: Promise<typeof import('./agent-loop.js')>;

  constructor() {
    // Mastra reports usage to its makers unless this is set, and has no other switch. "0" lets it.
    process.env.MASTRA_TELEMETRY_DISABLED ||= '1';
  }

  prepare(): Promise<typeof import('./agent-loop.js')> {
    return (this.runtime ??= importPeer(['@mastra/core'], () => import('./agent-loop.js')));
  }

  stream(agent: MastraAgent, context: Context): AguiOutput {
    return streamRun(context, async (lane, links) =>
      (await this.prepare()).AgentLoop.open(agent, context, lane, links),
    );
  }

  runApproved(agent: MastraAgent, call: FrameworkCall, context: Context): Promise<unknown> {
    return runApprovedCall(context, call, async (lane, messages) => {
      const loop = await (await this.prepare()).AgentLoop.open(agent, context, lane);
      return loop.execute(call, messages);
    });
  }
}
