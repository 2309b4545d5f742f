import type { AgentStreamParameters, ToolLoopAgentSettings, ToolSet } from 'ai';
import type { AdapterContext, LoopItem, PerRun } from '../../adapter/src/index.js';

/** A `ToolLoopAgent`, whatever its tools: the SDK's own type is too exact to stand for them all. */
export interface AiSdkAgent {
  readonly version: 'agent-v1';
  readonly id: string | undefined;
  readonly settings: object;
  generate(call: never): PromiseLike<{ text: string }>;
}

export type Settings = ToolLoopAgentSettings<unknown, ToolSet>;

/** Settings that replace the agent's own for a run, and what `agent.stream` takes besides the messages. */
export type RunOptions = Partial<Omit<Settings, 'id' | 'tools'>> &
  Pick<AgentStreamParameters<unknown, ToolSet>, 'experimental_transform' | 'experimental_sandbox'> & {
    /** The call options that the agent's `callOptionsSchema` describes. */
    options?: unknown;
  };

export type AiSdkOptions = PerRun<RunOptions>;

export type Context = AdapterContext<LoopItem, AiSdkOptions>;
