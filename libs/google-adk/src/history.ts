import type { ContentPart, UserMessage } from '@ag-ui/core';
import { createEvent, getFunctionCalls, isBaseAgent, requiresUserInput, type Event } from '@google/adk';
import {
  afterPause,
  convertMessage,
  GEMINI_UNSIGNED,
  type HistoryEntry,
  type HistoryMessage,
} from '../../adapter/src/index.js';
import { responsePart, resultsEvent } from './results.js';
import type { AdkContext, AdkItem, Carried, Content, GoogleAdkAgent, Part } from './types.js';

/** Where a run begins. */
export interface Start {
  /** The session so far. Unless the run `continues`, `input` is not in it yet. */
  events: Event[];
  state: Record<string, unknown>;
  /** The user message that the turn answers. */
  input: Content;
  continues: boolean;
  /** The thread's message behind `input`, if the turn begins with this run. */
  message?: UserMessage;
  /** What the run that paused left. */
  pause?: AdkItem;
  /** User messages that came during the pause. */
  unread?: Event[];
}

/** The history without the attempts whose work a later one does again from its record, as this one does that of `replayed`. */
export function withoutReplayed({ history }: AdkContext, replayed: string | undefined): HistoryEntry<AdkItem>[] {
  const included = new Set([replayed, ...history.map(({ items }) => items?.[0]?.includes)]);
  return history.flatMap((entry) => {
    const progress = entry.items?.[0]?.progress;
    if (!progress) return entry;
    return included.has(progress.id) ? [] : { messages: entry.messages };
  });
}

export function startOf(
  agent: GoogleAdkAgent,
  history: HistoryEntry<AdkItem>[],
  run: AdkContext['run'],
  carried?: Carried,
): Start {
  const items = history.map((entry) => entry.items?.find(({ root }) => root === agent.name));
  const lastKept = items.findLastIndex(Boolean);
  const since = history.slice(lastKept + 1).flatMap((entry) => entry.messages);
  const paused = items[lastKept]?.events.some(requiresUserInput) ? afterPause(run, since) : undefined;
  const unread = paused?.held ?? [];

  const events: Event[] = [];
  // ADK gives a turn to the author of its newest event. One without content is in no prompt.
  if (lastKept === -1 && carried?.speaker) events.push(createEvent({ author: carried.speaker, timestamp: 1 }));
  let turn: { position: number; message?: UserMessage } = { position: 0 };
  for (const [index, { messages }] of history.entries()) {
    const item = items[index];
    if (item) for (const event of item.events) events.push(createEvent(event));
    for (const message of item ? [] : messages) {
      if (message.role === 'user' && unread.includes(message)) continue;
      if (message.role === 'user') turn = { position: events.length, message };
      // ADK tells by their times which events a compactor's summary covers, so each needs the same time in every run.
      const timestamp = (events.at(-1)?.timestamp ?? 1) + 0.001;
      events.push(...toEvents(message, events, agent).map((event) => Object.assign(event, { timestamp })));
    }
  }

  const earlier = events.slice(0, turn.position).map(settled);
  const shared = { input: userContent(turn.message?.content ?? ''), state: carried?.state ?? stateOf(events) };
  if (turn.position === events.length - 1)
    return { ...shared, events: earlier, message: turn.message, continues: false };
  return {
    ...shared,
    events: [...earlier, ...events.slice(turn.position).map((event) => (event.invocationId ? event : signed(event)))],
    continues: true,
    pause: paused?.open ? items[lastKept] : undefined,
    unread: unread.flatMap((message) => toEvents(message, events, agent)),
  };
}

/** What a session that began with `state` goes on with after these events. */
export function carriedAfter({ state, speaker }: Carried, events: Event[]): Carried {
  return {
    state: { ...state, ...stateOf(events) },
    speaker: events.findLast(({ author }) => author !== 'user')?.author ?? speaker,
  };
}

/** The session state that these events wrote. */
export function stateOf(events: Event[]): Record<string, unknown> {
  return Object.fromEntries(events.flatMap(({ actions }) => Object.entries(actions.stateDelta)));
}

/** The spoken text, or else the thoughts. */
export function textOf(content: Content | undefined, thoughts = false): string {
  let text = '';
  for (const part of content?.parts ?? []) if (part.text && Boolean(part.thought) === thoughts) text += part.text;
  return text;
}

/** A workflow would take the next user message as the answer to a request that an earlier turn left open. */
const settled = (event: Event): Event =>
  requiresUserInput(event) ? createEvent({ ...event, content: undefined, longRunningToolIds: [] }) : event;

function signed(event: Event): Event {
  const call = event.content?.parts?.find((part) => part.functionCall);
  if (call) call.thoughtSignature ??= GEMINI_UNSIGNED;
  return event;
}

function toEvents(message: HistoryMessage, before: Event[], root: GoogleAdkAgent): Event[] {
  return convertMessage(message, {
    user: ({ content }) => [createEvent({ author: 'user', content: userContent(content) })],
    assistant({ content: text, toolCalls = [], name: speaker }) {
      const parts: Part[] = toolCalls.map(({ id, function: { name, arguments: json } }) => ({
        functionCall: { id, name, args: JSON.parse(json) as Record<string, unknown> },
      }));
      if (text) parts.unshift({ text });
      const author = (speaker && isBaseAgent(root) && root.findAgent(speaker)?.name) || root.name;
      return [createEvent({ author, content: { role: 'model', parts } })];
    },
    tool({ toolCallId: id, toolName: name, content, error }) {
      const call = before.findLast((event) => getFunctionCalls(event).some((each) => each.id === id));
      const parts = partsOf(content);
      const text = parts.flatMap((part) => part.text ?? []).join('\n');
      const response = responsePart({ id, name }, error ? { error: text } : { result: text });
      return call ? [resultsEvent(call, [response, ...parts.filter((part) => part.text === undefined)])] : [];
    },
  });
}

const userContent = (content: string | ContentPart[]): Content => ({ role: 'user', parts: partsOf(content) });

/** A URL or a file handle is Gemini's to fetch: neither ADK nor its client downloads one. */
function partsOf(content: string | ContentPart[]): Part[] {
  if (typeof content === 'string') return [{ text: content }];
  return content.map((part) => {
    if (part.type === 'text') return { text: part.text };
    const { type, mimeType, value } = part.source;
    return type === 'data' ? { inlineData: { mimeType, data: value } } : { fileData: { mimeType, fileUri: value } };
  });
}
