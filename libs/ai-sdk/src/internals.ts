import { asSchema, type ContentPart, type ModelMessage, type ToolResultPart, type ToolSet } from 'ai';
import { outputValue, ToolFailure, type FrameworkCall, type LoopMessage } from '../../adapter/src/index.js';
import { startAgent, type Call } from './start-agent.js';
import type { AiSdkAgent, RunOptions } from './types.js';

// The SDK cannot run one call by itself. This file makes it do so, with approval messages in the form that the SDK
// writes, and by aborting from `prepareStep`. internals.spec.ts fails if that stops working.

export interface ApprovedCall {
  call: FrameworkCall;
  messages: LoopMessage[];
  signal: AbortSignal;
  bindTools(tools: ToolSet | undefined): ToolSet;
}

/**
 * Runs one call through the SDK's own resume, so that its schema, policy, context, timeout and callbacks all apply,
 * and stops before the model is called.
 */
export async function runApprovedTool(
  agent: AiSdkAgent,
  options: RunOptions,
  approved: ApprovedCall,
): Promise<unknown> {
  const done = new AbortController();
  let result: ToolResultPart | undefined;
  const stream = await startAgent(
    agent,
    { ...options, onAbort: undefined },
    {
      messages: approved.messages,
      abortSignal: AbortSignal.any([approved.signal, done.signal]),
      adjust: async (call) => ({
        messages: [...(approved.messages as ModelMessage[]), ...(await approvalMessages(approved.call, call))],
        prompt: undefined,
        tools: approved.bindTools(call.tools),
        // Signatures guard histories that clients write. This approval comes from the module's database.
        experimental_toolApprovalSecret: undefined,
        prepareStep: ({ responseMessages }) => {
          result = responseMessages[0]?.content[0] as ToolResultPart | undefined;
          done.abort();
          throw done.signal.reason;
        },
      }),
    },
  );
  const errors: unknown[] = [];
  for await (const part of stream) {
    if (part.type === 'tool-error' || (part.type === 'error' && !result)) errors.push(part.error);
  }
  if (errors.length > 0) throw errors[0];
  if (!result) throw new Error(`The tool "${approved.call.toolName}" gave no result.`);
  if (result.output.type === 'execution-denied')
    throw new ToolFailure(result.output.reason ?? 'This call is not allowed.');
  return outputValue(result.output);
}

/** The messages of a step whose tools have yet to run. The SDK's results have them only afterwards. */
export async function stepMessages(content: readonly ContentPart<ToolSet>[], tools: ToolSet): Promise<LoopMessage[]> {
  const { toResponseMessages } = await import('ai/internal');
  return (await toResponseMessages({ content: [...content] as never, tools })) as LoopMessage[];
}

/** The SDK wants the call with its arguments parsed, beside the arguments as they were written. */
async function approvalMessages({ toolCallId, toolName, args }: FrameworkCall, call: Call): Promise<ModelMessage[]> {
  const tool = call.tools?.[toolName];
  if (!tool) throw new Error(`The agent no longer has the tool "${toolName}".`);
  const parsed = (await asSchema(tool.inputSchema).validate?.(args)) ?? { success: true, value: args };
  if (!parsed.success) throw parsed.error;
  const input: unknown = (await call.experimental_refineToolInput?.[toolName]?.(parsed.value)) ?? parsed.value;
  const approvalId = toolCallId;
  return [
    {
      role: 'assistant',
      content: [
        { type: 'tool-call', toolCallId, toolName, input },
        { type: 'tool-approval-request', approvalId, toolCallId, inputSchemaInput: args },
      ],
    },
    { role: 'tool', content: [{ type: 'tool-approval-response', approvalId, approved: true }] },
  ];
}
