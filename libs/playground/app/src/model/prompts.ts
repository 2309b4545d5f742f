import {
  randomUUID,
  type Interrupt,
  type Message,
  type ResumeEntry,
  type RunFinishedOutcome,
  type ToolCall,
  type ToolMessage,
} from '@ag-ui/client';
import { GET_LOCAL_TIME, offeredTools } from './settings.js';
import { startsTurn } from './turns.js';

export type Reply = ResumeEntry | ToolMessage;

/** Something that the next run waits for: an interrupt's answer, or a frontend tool's result. */
export type Prompt = { id: string; reply?: Reply } & (
  { interrupt: Interrupt; call?: ToolCall } | { interrupt?: undefined; call: ToolCall }
);

export function promptsFor(outcome: RunFinishedOutcome | undefined, messages: Message[]): Prompt[] {
  if (outcome?.type === 'success') {
    const waiting = callsIn(messages).filter(({ id }) => outcome.pendingToolCallIds?.includes(id));
    return waiting.map(frontendPrompt);
  }
  if (outcome?.type !== 'interrupt') return [];

  const calls = callsIn(messages);
  const asked = outcome.interrupts.map((interrupt) => ({
    id: `interrupt:${interrupt.id}`,
    interrupt,
    call: calls.find(({ id }) => id === interrupt.toolCallId),
  }));
  // An interrupt outcome does not list the frontend calls of the same step, but the resume should answer them.
  const turn = messages.slice(messages.findLastIndex(startsTurn) + 1);
  const settled = [...turn.map((m) => m.role === 'tool' && m.toolCallId), ...asked.map(({ call }) => call?.id)];
  const offered = offeredTools().map(({ name }) => name);
  const waiting = callsIn(turn).filter((call) => offered.includes(call.function.name) && !settled.includes(call.id));
  return [...asked, ...waiting.map(frontendPrompt)];
}

export function toolReply(call: ToolCall, content: string, error?: string): ToolMessage {
  return { id: randomUUID(), role: 'tool', toolCallId: call.id, content, error };
}

function frontendPrompt(call: ToolCall): Prompt {
  const reply = call.function.name === GET_LOCAL_TIME.name ? toolReply(call, localTime()) : undefined;
  return { id: `call:${call.id}`, call, reply };
}

function localTime(): string {
  const now = new Date();
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  return JSON.stringify({ localTime: now.toLocaleString(), timeZone, utc: now.toISOString() });
}

function callsIn(messages: Message[]): ToolCall[] {
  return messages.flatMap((message) => (message.role === 'assistant' && message.toolCalls) || []);
}
