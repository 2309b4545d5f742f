import type { AgentCapabilities, AGUIEvent } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import type { Observable } from 'rxjs';
import { importPeer, pushEvents, type AguiAdapter, type FrameworkCall } from '../../../src/index.js';
import type { AnyAgent, KeptItem, OpenAiAgentsOptions, OpenAiContext } from './types.js';

/** Serves the `Agent` that `create` returns, on the OpenAI Agents SDK. */
@Injectable()
export class OpenAiAgentsAdapter implements AguiAdapter<AnyAgent, KeptItem, OpenAiAgentsOptions> {
  readonly framework = 'openai-agents';

  readonly capabilities: AgentCapabilities = {
    transport: { streaming: true },
    tools: { supported: true, parallelCalls: true, clientProvided: true },
    output: { structuredOutput: true },
    multiAgent: { supported: true, delegation: true, handoffs: true },
    reasoning: { supported: true, streaming: true, encrypted: true },
    multimodal: { input: { image: true, pdf: true, file: true, audio: false, video: false } },
    humanInTheLoop: { supported: true, approvals: true, interrupts: true, approveWithEdits: true },
    custom: { streamedArguments: true, usage: true, nativeApprovals: true, nestedApprovals: true },
  };

  private runtime?: Promise<typeof import('./agent-run.js')>;

  prepare(): Promise<typeof import('./agent-run.js')> {
    return (this.runtime ??= importPeer(['@openai/agents'], () => import('./agent-run.js')));
  }

  // Events come from the SDK's stream, its hooks and its subagents at once, so they are pushed.
  stream(agent: AnyAgent, context: OpenAiContext): Observable<AGUIEvent> {
    return pushEvents(async (emit) => {
      const { AgentRun } = await this.prepare();
      await new AgentRun(agent, context, emit).play();
    });
  }

  async runApproved(agent: AnyAgent, call: FrameworkCall, context: OpenAiContext): Promise<string> {
    const { AgentRun } = await this.prepare();
    return new AgentRun(agent, context, (event) => context.run.emit(event)).runApproved(call);
  }
}
