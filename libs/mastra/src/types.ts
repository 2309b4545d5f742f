import type { Agent, AgentExecutionOptionsBase, PublicStructuredOutputOptions } from '@mastra/core/agent';
import type { AdapterContext, LoopItem, PerRun } from '../../adapter/src/index.js';

export type MastraAgent = Agent;

/** The options of `agent.stream`, without those for what the module does itself. */
export type RunOptions = Omit<
  AgentExecutionOptionsBase<unknown>,
  'abortSignal' | 'memory' | 'runId' | 'clientTools' | 'autoResumeSuspendedTools'
> & { structuredOutput?: PublicStructuredOutputOptions<object> };

export type MastraOptions = PerRun<RunOptions>;

export type Context = AdapterContext<LoopItem, MastraOptions>;
