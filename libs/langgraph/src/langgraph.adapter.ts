import type { AgentCapabilities } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { FrameworkAdapter, frameworkCapabilities } from '../../adapter/src/index.js';
import type { LangGraphAgent, LangGraphItem, LangGraphOptions } from './types.js';

/** Serves LangChain's `createAgent` agents and compiled LangGraph graphs. */
@Injectable()
export class LangGraphAdapter extends FrameworkAdapter<LangGraphAgent, LangGraphItem, LangGraphOptions> {
  readonly framework = 'langgraph';
  readonly capabilities: AgentCapabilities = frameworkCapabilities();
  readonly keepsState = true;
  readonly durable = true;
  protected readonly packages = ['@langchain/core', '@langchain/langgraph', '@langchain/langgraph-checkpoint'];
  protected readonly load = () => import('./run-graph.js');
}
