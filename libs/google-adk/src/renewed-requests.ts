import {
  generateClientFunctionCallId,
  LongRunningFunctionTool,
  REQUEST_CONFIRMATION_FUNCTION_CALL_NAME as name,
  type Context,
  type LlmRequest,
  type LlmResponse,
} from '@google/adk';
import type { Part } from './types.js';

/**
 * ADK ignores a request for confirmation from a call that it runs on a resume, such as a subagent's second pause.
 * These are raised in place of the model's next reply.
 */
export class RenewedRequests {
  private readonly byAgent = new Map<string, Part[]>();

  add(agentName: string, args: Record<string, unknown>): void {
    const request = { functionCall: { id: generateClientFunctionCallId(), name, args } };
    this.byAgent.set(agentName, [...(this.byAgent.get(agentName) ?? []), request]);
  }

  raise({ agentName, invocationContext }: Context, request: LlmRequest): LlmResponse | undefined {
    const parts = this.byAgent.get(agentName);
    if (!parts) return undefined;
    this.byAgent.delete(agentName);
    // Together these make ADK mark the calls as waiting, and end the agent without running them.
    request.toolsDict[name] = new LongRunningFunctionTool({ name, description: '', execute: () => null });
    Object.assign(invocationContext, { runConfig: { ...invocationContext.runConfig, pauseOnToolCalls: true } });
    return { content: { role: 'model', parts } };
  }
}
