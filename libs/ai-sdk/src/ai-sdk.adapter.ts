import type { AgentCapabilities } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { importPeer, type AguiAdapter, type AguiOutput, type FrameworkCall } from '../../../src/index.js';
import {
  optionsFor,
  runApprovedCall,
  streamRun,
  toolLoopCapabilities,
  type Lane,
  type LinkedAttachments,
  type LoopItem,
} from '../../tool-loop/src/index.js';
import type { AgentLoop } from './agent-loop.js';
import type { AiSdkAgent, AiSdkOptions, Context } from './types.js';

/** Serves a `ToolLoopAgent` of the Vercel AI SDK. */
@Injectable()
export class AiSdkAdapter implements AguiAdapter<AiSdkAgent, LoopItem, AiSdkOptions> {
  readonly framework = 'ai-sdk';
  readonly capabilities: AgentCapabilities = toolLoopCapabilities;
  private runtime?: Promise<typeof import('./agent-loop.js')>;

  prepare(): Promise<typeof import('./agent-loop.js')> {
    return (this.runtime ??= importPeer(['ai'], () => import('./agent-loop.js')));
  }

  stream(agent: AiSdkAgent, context: Context): AguiOutput {
    return streamRun(context, (lane, links) => this.open(agent, context, lane, links));
  }

  runApproved(agent: AiSdkAgent, call: FrameworkCall, context: Context): Promise<unknown> {
    return runApprovedCall(context, call, async (lane, messages) =>
      (await this.open(agent, context, lane)).execute(call, messages),
    );
  }

  private async open(agent: AiSdkAgent, context: Context, lane: Lane, links?: LinkedAttachments): Promise<AgentLoop> {
    const { AgentLoop } = await this.prepare();
    return new AgentLoop(agent, await optionsFor(context), { context, lane, links, moduleTools: context.tools });
  }
}
