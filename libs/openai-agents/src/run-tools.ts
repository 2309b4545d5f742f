import { tool, type FunctionTool, type RunContext, type Tool } from '@openai/agents';
import { toolsBeside, type AdapterTool, type AgentWriter } from '../../adapter/src/index.js';
import type { Delegation } from './delegation.js';
import { caughtUp, isAgentTool, type RunParts } from './internals.js';
import type { AnyAgent, FunctionCall } from './types.js';

/** The run's tools in the SDK's form. A call that gets no result yet is deferred. */
export function runTools(tools: AdapterTool[], delegation: Delegation, writer: AgentWriter): RunParts['tools'] {
  const invoking =
    (work: (call: FunctionCall) => Promise<string | undefined>) =>
    async (_context: RunContext, _input: string, details?: { toolCall?: FunctionCall }): Promise<string> => {
      const call = details!.toolCall!;
      await caughtUp();
      const result = await work(call);
      if (result === undefined) writer.defer(call.callId);
      return result ?? '';
    };

  const injected = (each: AdapterTool): FunctionTool => ({
    ...declaration(each),
    invoke: invoking(async (call) => {
      const outcome = await each.execute(call.arguments, call.callId);
      return outcome.status === 'deferred' ? undefined : outcome.content;
    }),
  });

  // An agent tool's guardrails apply when the delegation runs the real tool.
  const delegated = (own: Tool, owner: AnyAgent): Tool =>
    isAgentTool(own)
      ? { ...own, inputGuardrails: [], outputGuardrails: [], invoke: invoking((call) => delegation.run(owner, call)) }
      : own;

  return (own, owner, isTaken) => [
    ...own.map((each) => delegated(each, owner)),
    ...toolsBeside(tools, isTaken).map(injected),
  ];
}

function declaration({ name, description, parameters }: AdapterTool): FunctionTool {
  // `tool` would rewrite a hyphen in the name, and strict mode refuses optional properties.
  return { ...tool({ name, description, parameters: parameters as never, strict: false, execute: () => '' }), name };
}
