import type { AgentCapabilities } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { importPeer, pushEvents, type AguiAdapter, type AguiOutput } from '../../../src/index.js';
import type { AdkContext, AdkItem, GoogleAdkAgent, GoogleAdkOptions } from './types.js';

/** Serves the agents and workflows of Google's Agent Development Kit. */
@Injectable()
export class GoogleAdkAdapter implements AguiAdapter<GoogleAdkAgent, AdkItem, GoogleAdkOptions> {
  readonly framework = 'google-adk';
  readonly capabilities: AgentCapabilities = {
    transport: { streaming: true },
    tools: { supported: true, parallelCalls: true, clientProvided: true },
    reasoning: { supported: true, streaming: true, encrypted: true },
    multiAgent: { supported: true, delegation: true, handoffs: true },
    multimodal: { input: { image: true, pdf: true, file: true, audio: true, video: true } },
    humanInTheLoop: { supported: true, approvals: true, interrupts: true, approveWithEdits: true },
    custom: { streamedArguments: false, usage: true, nativeApprovals: true, nestedApprovals: true },
  };
  private loaded?: Promise<typeof import('./run-agent.js')>;

  prepare(): Promise<typeof import('./run-agent.js')> {
    return (this.loaded ??= importPeer(['@google/adk'], () => import('./run-agent.js')));
  }

  stream(agent: GoogleAdkAgent, context: AdkContext): AguiOutput {
    return pushEvents(async (emit) => (await this.prepare()).runAgent(agent, context, emit));
  }
}
