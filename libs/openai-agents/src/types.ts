import type { Agent, AgentInputItem, RunConfig, StreamRunOptions, protocol } from '@openai/agents';
import type { AdapterContext, AguiRun } from '../../../src/index.js';

// The SDK's own way to say "an agent with any context and output".
// oxlint-disable-next-line typescript/no-explicit-any
export type AnyAgent = Agent<any, any>;
export type FunctionCall = protocol.FunctionCallItem;

/** The `options` of `@AguiAgent`: the SDK's `RunConfig`, with tracing off unless `tracingDisabled` is `false`. */
export interface OpenAiAgentsOptions
  extends Partial<RunConfig>, Pick<StreamRunOptions<unknown, AnyAgent>, 'maxTurns' | 'errorHandlers'> {
  /** Makes the SDK's run context, which tools and instructions receive. It is never stored. */
  context?: (run: AguiRun) => unknown;
}

/** The agent that had the conversation when a run ended. */
export interface LastAgent {
  type: 'agui_last_agent';
  name: string;
}

/** A call of an agent tool whose agent waits for approvals. */
export interface PausedCall {
  type: 'agui_paused_call';
  call: FunctionCall;
  /** The agent that made the call. */
  owner: string;
  /** The SDK's `RunState` for this one call. */
  state: string;
}

export type KeptItem = AgentInputItem | LastAgent | PausedCall;
export type OpenAiContext = AdapterContext<KeptItem, OpenAiAgentsOptions>;
