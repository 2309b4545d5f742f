import { ToolLoopAgent, type ModelMessage, type TextStreamPart, type ToolSet } from 'ai';
import type { LoopMessage } from '../../adapter/src/index.js';
import type { AiSdkAgent, RunOptions, Settings } from './types.js';

export type Call = Awaited<ReturnType<NonNullable<Settings['prepareCall']>>> &
  Pick<Settings, 'output' | 'onLanguageModelCallStart' | 'onLanguageModelCallEnd'>;

export interface Start {
  messages: LoopMessage[];
  abortSignal: AbortSignal;
  onEnd?: Settings['onEnd'];
  onToolExecutionStart?: Settings['onToolExecutionStart'];
  /** Changes the call after the agent's own `prepareCall`, which may replace any setting. */
  adjust(call: Call): Partial<Call> | Promise<Partial<Call>>;
}

/** Streams a copy of the agent, since the original may be shared between runs. */
export async function startAgent(
  agent: AiSdkAgent,
  { options, experimental_transform, experimental_sandbox, ...overrides }: RunOptions,
  start: Start,
): Promise<AsyncIterable<TextStreamPart<ToolSet>>> {
  if (agent?.version !== 'agent-v1' || !agent.settings) {
    throw new TypeError('AiSdkAdapter needs a ToolLoopAgent from the "ai" package, version 7.');
  }
  // Without an onError the SDK prints each error, which the module logs already.
  const settings: Settings = { onError: () => {}, ...(agent.settings as Settings), ...overrides };
  const copy = new ToolLoopAgent<unknown, ToolSet>({
    ...settings,
    prepareCall: async (base) => {
      const call = ((await settings.prepareCall?.(base)) ?? base) as Call;
      return { ...call, ...(await start.adjust(call)) };
    },
  });
  const messages = start.messages as ModelMessage[];
  const { abortSignal, onEnd, onToolExecutionStart } = start;
  const result = await copy.stream({
    messages,
    options,
    abortSignal,
    onEnd,
    onToolExecutionStart,
    experimental_transform,
    experimental_sandbox,
  });
  return result.stream;
}
