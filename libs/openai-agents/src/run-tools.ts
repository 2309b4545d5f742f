import { setImmediate as nextTurn } from 'node:timers/promises';
import { tool, type FunctionTool, type RunContext } from '@openai/agents';
import { toolsBeside, type AdapterTool, type AgentWriter } from '../../adapter/src/index.js';
import type { Delegation } from './delegation.js';
import type { InjectedTools } from './internals.js';
import type { FunctionCall } from './types.js';

/** The SDK queues its events in microtasks, so after a turn of the event loop the client has them all. */
export const caughtUp = (): Promise<void> => nextTurn();

/** The run's tools in the SDK's form. A call that gets no result yet is deferred. */
export function runTools(tools: AdapterTool[], delegation: Delegation, writer: AgentWriter): InjectedTools {
  const invoking =
    (work: (call: FunctionCall) => Promise<string | undefined>) =>
    async (_context: RunContext, _input: string, details?: { toolCall?: FunctionCall }): Promise<string> => {
      const call = details!.toolCall!;
      await caughtUp();
      const result = await work(call);
      if (result === undefined) writer.defer(call.callId);
      return result ?? '';
    };

  return {
    tools: (isTaken) =>
      toolsBeside(tools, isTaken).map((each) => ({
        ...declaration(each),
        invoke: invoking(async (call) => {
          const outcome = await each.execute(call.arguments, call.callId);
          return outcome.status === 'deferred' ? undefined : outcome.content;
        }),
      })),
    delegate: (agentTool, owner) => ({
      ...agentTool,
      // They apply when the delegation runs the real tool.
      inputGuardrails: [],
      outputGuardrails: [],
      invoke: invoking((call) => delegation.run(owner, call)),
    }),
  };
}

function declaration({ name, description, parameters }: AdapterTool): FunctionTool {
  // `tool` would rewrite a hyphen in the name, and strict mode refuses optional properties.
  return { ...tool({ name, description, parameters: parameters as never, strict: false, execute: () => '' }), name };
}
