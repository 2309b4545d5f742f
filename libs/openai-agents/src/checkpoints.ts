import type { AgentInputItem, FunctionTool, Tool } from '@openai/agents';
import { parseArguments, usableArguments, type AgentWriter } from '../../adapter/src/index.js';
import { approvalRequest } from './approvals.js';
import { alwaysNeedsApproval, hasFixedApproval } from './internals.js';
import { asFunctionCall } from './items.js';
import type { RunOutput } from './run-output.js';
import type { FunctionCall, OpenAiContext } from './types.js';

/** Stores each step of a durable run between the model's reply and its tools or its handoff. */
export class Checkpoints {
  private calls: FunctionCall[] = [];
  private tools: FunctionTool[] = [];

  constructor(
    private readonly context: OpenAiContext,
    private readonly output: RunOutput,
    private readonly writer: AgentWriter,
  ) {}

  async storeStep(): Promise<void> {
    const { translator, items, speaker } = this.output;
    const reply = translator.lastOutput;
    this.calls = reply.flatMap((item) => asFunctionCall(item) ?? []);
    if (this.calls.length === 0) return;
    for (const call of this.calls) translator.endCall(call);
    for (const call of this.calls) {
      const named = this.tools.filter(({ name }) => name === call.name);
      if (named.length === 1 && (await alwaysNeedsApproval(named[0]))) this.ask(call);
    }
    await this.context.checkpoint!({
      items: [...items, ...answerable(reply), { type: 'agui_last_agent', name: speaker!.name }],
    });
  }

  /**
   * Takes the tools of the next step. The SDK tells of an approval only after the step's other tools, and the run may be
   * lost during one, so it is asked for at once. With `preApprovalInputGuardrails`, it is not certain until then.
   */
  askingAtOnce(tools: Tool[]): Tool[] {
    if (this.context.options?.toolExecution?.preApprovalInputGuardrails) return tools;
    this.tools = tools.filter((tool) => tool.type === 'function');
    return tools.map((tool) => (tool.type !== 'function' || hasFixedApproval(tool) ? tool : this.watched(tool)));
  }

  private watched(tool: FunctionTool): FunctionTool {
    const needsApproval: FunctionTool['needsApproval'] = async (context, input, callId) => {
      const needs = await tool.needsApproval(context, input, callId);
      const call = this.calls.find((each) => each.callId === callId);
      if (needs && call) this.ask(call);
      return needs;
    };
    return { ...tool, needsApproval };
  }

  private ask(call: FunctionCall): void {
    if (parseArguments(call.arguments)) this.writer.requestApproval(approvalRequest(call, this.output.speaker!));
  }
}

/**
 * The reply in a form that a later attempt can answer with text. So a shell, computer or patch call becomes a function
 * call, without the reasoning that the provider has tied to the original.
 */
function answerable(reply: AgentInputItem[]): AgentInputItem[] {
  const isChanged = reply.some((item) => item.type !== 'function_call' && asFunctionCall(item));
  return reply.flatMap((item): AgentInputItem[] => {
    const call = asFunctionCall(item);
    if (call) return [{ ...call, arguments: usableArguments(call.arguments) }];
    return isChanged && item.type === 'reasoning' ? [] : [item];
  });
}
