import {
  FunctionTool,
  generateClientFunctionCallId,
  InMemorySessionService,
  LongRunningFunctionTool,
  REQUEST_CONFIRMATION_FUNCTION_CALL_NAME as CONFIRMATION,
  type AgentTool,
  type BaseAgent,
  type BaseTool,
  type Context,
  type LlmRequest,
  type LlmResponse,
  type RunAsyncToolRequest,
} from '@google/adk';
import type { Part } from './types.js';

// What ADK does not document. The peer range is pinned for its sake, and internals.spec.ts fails when it changes.

/** The object with some members replaced. The original, which runs share, stays as it is. */
export const patched = <T extends object>(original: T, changes: object): T =>
  Object.assign(Object.create(original) as T, changes);

/** ADK has no class or code for this error. */
export const isCallLimit = (error: unknown): boolean => String(error).includes('Max number of llm calls limit');

/** The hint that ADK gives a confirmation by default tells a programmer how to answer. */
export const isDefaultHint = (hint = ''): boolean => hint.includes('FunctionResponse');

export const agentOfTool = (tool: AgentTool): BaseAgent => Reflect.get(tool, 'agent') as BaseAgent;

/** Lets an `AgentTool` map the input, the state and the result, while `runAsync` stands in for its agent. */
export function runAgentTool(
  tool: AgentTool,
  { args, toolContext }: RunAsyncToolRequest,
  runAsync: BaseAgent['runAsync'],
): Promise<unknown> {
  const invocationContext = toolContext.invocationContext.clone({ sessionService: new InMemorySessionService() });
  const standIn = patched(tool, { agent: patched(agentOfTool(tool), { runAsync }) });
  return standIn.runAsync({ args, toolContext: patched(toolContext, { invocationContext }) });
}

/** Private fields of `FunctionTool`. */
interface Definition {
  execute(...args: unknown[]): unknown;
  parameters?: { safeParse?(args: unknown): { error?: Error } };
}

/**
 * A `FunctionTool` turns every failure into a plain `Error`. This one tells the model what is wrong with its
 * arguments, and otherwise throws the original, so that the module can tell a 4xx from an error to hide.
 */
export function withOriginalErrors(tool: BaseTool): BaseTool {
  if (tool.runAsync !== FunctionTool.prototype.runAsync) return tool;
  const definition = tool as unknown as Definition;
  return patched(tool, {
    async runAsync(request: RunAsyncToolRequest): Promise<unknown> {
      let original: unknown;
      const execute = async (...args: unknown[]): Promise<unknown> => {
        try {
          return await definition.execute(...args);
        } catch (error) {
          throw (original = error);
        }
      };
      try {
        return await patched(tool, { execute }).runAsync(request);
      } catch (error) {
        if (original instanceof Error) throw original;
        const invalid = definition.parameters?.safeParse?.(request.args).error;
        if (invalid) return { error: `Invalid arguments: ${invalid.message}` };
        throw error;
      }
    },
  });
}

/**
 * ADK ignores a request for confirmation from a call that it runs on a resume, such as a subagent's second pause.
 * These are raised in place of the model's next reply.
 */
export class RenewedRequests {
  private readonly byAgent = new Map<string, Part[]>();

  add(agentName: string, args: Record<string, unknown>): void {
    const request = { functionCall: { id: generateClientFunctionCallId(), name: CONFIRMATION, args } };
    this.byAgent.set(agentName, [...(this.byAgent.get(agentName) ?? []), request]);
  }

  raise({ agentName, invocationContext }: Context, request: LlmRequest): LlmResponse | undefined {
    const parts = this.byAgent.get(agentName);
    if (!parts) return undefined;
    this.byAgent.delete(agentName);
    // Together these make ADK mark the calls as waiting, and end the agent without running them.
    request.toolsDict[CONFIRMATION] = new LongRunningFunctionTool({
      name: CONFIRMATION,
      description: '',
      execute: () => null,
    });
    Object.assign(invocationContext, { runConfig: { ...invocationContext.runConfig, pauseOnToolCalls: true } });
    return { content: { role: 'model', parts } };
  }
}
