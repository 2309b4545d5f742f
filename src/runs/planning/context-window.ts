import { contentToText, type ContentPart, type Message } from '@ag-ui/core';
import type { HistoryOptions } from '../../config/options.js';
import type { Segment } from '../../history/thread-tree.js';
import { partsOf } from '../../protocol/attachments.js';
import { isTextFile } from '../../protocol/text-files.js';
import { BYTES_PER_TOKEN, TOKENS_PER_ATTACHMENT } from '../../protocol/token-estimate.js';
import { toolCallsOf } from '../../protocol/transcript.js';
import type { StoredInterrupt } from '../../sessions/stored-interrupt.js';

/** Bounds what a run loads when no budget and no model does: 32 MB of text. */
const MAX_TOKENS = 8 * 2 ** 20;
/** A shorter message is never the reason that a prompt does not fit. */
const OVERSIZED_TOKENS = 250;

export interface Budget {
  turns: number;
  tokens: number;
}

/** What a model would be given: the stored runs from the last cut on, and the new run. */
export interface Prompt {
  segments: Segment[];
  seq: number;
  added: Message[];
  /** The thread's interrupts as the new run leaves them. */
  interrupts: StoredInterrupt[];
}

/** A cut belongs to the agent and the budget that made it. Another agent or budget starts from the whole branch. */
export function windowKey(agent: string, { maxTurns, maxTokens }: HistoryOptions): string {
  return `${agent} ${maxTurns ?? ''} ${maxTokens ?? ''}`;
}

/** An estimate, since every provider counts in its own way. */
function tokensOf(message: Message): number {
  if (message.role === 'activity' || message.subagentRunId !== undefined) return 0;
  const calls = toolCallsOf(message);
  const texts = [contentToText(message.content ?? ''), ...calls.map((call) => call.function.arguments)];
  const bytes = sum(texts, (text) => Buffer.byteLength(text)) + sum(partsOf(message), attachmentBytes);
  return Math.ceil(bytes / BYTES_PER_TOKEN);
}

/** As much text as the attachment amounts to. */
function attachmentBytes(part: ContentPart): number {
  if (part.type === 'text') return 0;
  return isTextFile(part) ? Buffer.byteLength(part.source.value, 'base64') : TOKENS_PER_ATTACHMENT * BYTES_PER_TOKEN;
}

/**
 * How many segments to leave out to stay within the options' budget. A prompt that outgrows it is cut to half of it,
 * so that its beginning stays the same for many turns and providers' prompt caches keep working.
 */
export function cutForBudget(prompt: Prompt, { maxTurns = Infinity, maxTokens = MAX_TOKENS }: HistoryOptions): number {
  const hasBudget = maxTurns !== Infinity || maxTokens !== MAX_TOKENS;
  if (!hasBudget && sum(prompt.segments, ({ run }) => run.size) < MAX_TOKENS) return 0;
  const starts = startsOf(prompt);
  if (fits(starts[0], { turns: maxTurns, tokens: maxTokens })) return 0;
  return cutTo(starts, { turns: Math.ceil(maxTurns / 2), tokens: maxTokens / 2 });
}

/** How many segments to leave out of a prompt that the model found too long. 0 if only the current turn is left. */
export function cutAfterOverflow(prompt: Prompt): number {
  const starts = startsOf(prompt);
  return cutTo(starts, { turns: Infinity, tokens: starts[0].tokens / 2 });
}

/** The ids of the current turn's largest messages, if that turn is what makes the prompt too long. */
export function oversizedIn(prompt: Prompt): string[] {
  const starts = startsOf(prompt);
  const current = starts.at(-1)!;
  if (current.tokens < starts[0].tokens / 2) return [];
  const messages = [...prompt.segments.slice(current.index).flatMap((each) => each.messages), ...prompt.added];
  const largest = messages.reduce((most, message) => Math.max(most, tokensOf(message)), 2 * OVERSIZED_TOKENS);
  return messages.filter((message) => tokensOf(message) >= largest / 2).map(({ id }) => id);
}

/** Splits a cut of `count` segments into pieces of whole turns, as many as fit. Returns where each piece ends. */
export function piecesOf(prompt: Prompt, count: number, maxTokens: number): number[] {
  const starts = startsOf(prompt).filter(({ index }) => index <= count);
  const ends: number[] = [];
  let [begin] = starts;
  for (let at = 1; at < starts.length; at++) {
    if (at + 1 < starts.length && begin.tokens - starts[at + 1].tokens <= maxTokens) continue;
    begin = starts[at];
    ends.push(begin.index);
  }
  return ends;
}

/** A place where the prompt can begin, and the size of the prompt from there. */
interface Start extends Budget {
  index: number;
}

/** The beginning, and each later user message that no pause reaches across. So a call stays with its result. */
function startsOf({ segments, seq, added, interrupts }: Prompt): Start[] {
  const runs = [...segments.map(({ run, messages }) => ({ seq: run.seq, messages })), { seq, messages: added }];
  const pauses = interrupts.filter((entry) => entry.status !== 'superseded' && entry.seq >= runs[0].seq);
  const starts: Start[] = [];
  let turns = 0;
  let tokens = 0;
  for (let index = runs.length - 1; index >= 0; index--) {
    const run = runs[index];
    const opensTurn = run.messages.some(({ role }) => role === 'user');
    tokens += sum(run.messages, tokensOf);
    if (opensTurn) turns++;
    const isPaused = pauses.some((entry) => entry.seq < run.seq && (entry.resumedBy ?? Infinity) >= run.seq);
    if (index === 0 || (opensTurn && !isPaused)) starts.push({ index, turns, tokens });
  }
  return starts.reverse();
}

function cutTo(starts: Start[], budget: Budget): number {
  return (starts.find((start) => fits(start, budget)) ?? starts.at(-1)!).index;
}

function fits(size: Budget, budget: Budget): boolean {
  return size.turns <= budget.turns && size.tokens <= budget.tokens;
}

function sum<T>(items: T[], count: (item: T) => number): number {
  return items.reduce((total, item) => total + count(item), 0);
}
