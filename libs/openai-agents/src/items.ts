import type { TokenUsage } from '@ag-ui/core';
import type { AgentInputItem, RunItem, protocol } from '@openai/agents';
import { toSmartString } from '@openai/agents/utils';
import type { FunctionCall } from './types.js';

/** The text of message content or of a tool's output. Media is named, not sent. */
export function textOf(content: unknown): string {
  if (typeof content === 'string') return content;
  if (Array.isArray(content)) return content.map(textOf).join('');
  const { type, text, refusal } = (content ?? {}) as { type?: string; text?: string; refusal?: string };
  return text ?? refusal ?? (type ? `[${type}]` : JSON.stringify(content ?? null));
}

/** The text of what a tool returned: one of the SDK's parts, a list of them, or any other value. */
export function outputText(output: unknown): string {
  const parts = [output].flat() as ({ type?: string } | undefined)[];
  const isPart = (part: (typeof parts)[number]): boolean =>
    ['text', 'image', 'file'].some((type) => part?.type === type && type in part);
  return parts.length > 0 && parts.every(isPart) ? textOf(parts) : toSmartString(output);
}

export const isUserItem = (item: AgentInputItem): boolean => 'role' in item && item.role === 'user';

export function toTokenUsage(usage: protocol.UsageData): TokenUsage {
  const { inputTokens, outputTokens, totalTokens, inputTokensDetails, outputTokensDetails } = usage;
  return {
    inputTokens,
    outputTokens,
    totalTokens,
    cachedInputTokens: [inputTokensDetails].flat()[0]?.cached_tokens,
    reasoningTokens: [outputTokensDetails].flat()[0]?.reasoning_tokens,
  };
}

/** A call that the app runs, of any kind, as clients know it. */
export function asFunctionCall(item: RunItem['rawItem'] | AgentInputItem): FunctionCall | undefined {
  const call = (callId: string, name: string, args: unknown): FunctionCall => ({
    type: 'function_call',
    callId,
    name,
    arguments: JSON.stringify(args ?? {}),
  });
  if (item.type === 'computer_call') return call(item.callId, 'computer', { actions: item.actions ?? [item.action] });
  if (item.type === 'shell_call') return call(item.callId, 'shell', item.action);
  if (item.type === 'apply_patch_call') return call(item.callId, 'apply_patch', item.operation);
  return item.type === 'function_call' ? item : undefined;
}

/** The call that a run item answers, and with what. */
export function resultIn({ type, rawItem }: RunItem): { callId: string; text: string } | undefined {
  if (type !== 'tool_call_output_item' && type !== 'handoff_output_item') return undefined;
  return { callId: rawItem.callId, text: textOf(rawItem.output) };
}
