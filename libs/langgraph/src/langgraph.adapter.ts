import type { AgentCapabilities } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { importPeer, pushEvents, type AguiAdapter, type AguiOutput } from '../../../src/index.js';
import type { LangGraphAgent, LangGraphContext, LangGraphItem, LangGraphOptions } from './types.js';

/** Serves LangChain's `createAgent` agents and compiled LangGraph graphs. */
@Injectable()
export class LangGraphAdapter implements AguiAdapter<LangGraphAgent, LangGraphItem, LangGraphOptions> {
  readonly framework = 'langgraph';
  readonly capabilities: AgentCapabilities = {
    transport: { streaming: true },
    tools: { supported: true, parallelCalls: true, clientProvided: true },
    reasoning: { supported: true, streaming: true, encrypted: true },
    multiAgent: { supported: true, delegation: true, handoffs: true },
    multimodal: { input: { image: true, pdf: true, file: true, audio: false, video: false } },
    humanInTheLoop: { supported: true, approvals: true, interrupts: true, approveWithEdits: true },
    custom: { streamedArguments: true, usage: true, nativeApprovals: true, nestedApprovals: true },
  };
  private loaded?: Promise<typeof import('./run-graph.js')>;

  prepare(): Promise<typeof import('./run-graph.js')> {
    const peers = ['@langchain/core', '@langchain/langgraph', '@langchain/langgraph-checkpoint'];
    return (this.loaded ??= importPeer(peers, () => import('./run-graph.js')));
  }

  stream(agent: LangGraphAgent, context: LangGraphContext): AguiOutput {
    return pushEvents(async (emit) => (await this.prepare()).runGraph(agent, context, emit));
  }
}
