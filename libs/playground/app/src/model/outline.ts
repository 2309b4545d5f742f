import type { Message, ToolCall, ToolMessage } from '@ag-ui/client';
import { marksOf, type Mark } from './marks.js';
import type { Turn } from './turns.js';

export type SubagentMark = Extract<Mark, { kind: 'subagent' }>;

/** One thing on screen. A subagent has no mark in a run that release 0.1.0 stored. */
export type OutlineNode = { key: string } & (
  | { kind: 'message'; message: Message }
  | { kind: 'call'; call: ToolCall; result?: ToolMessage }
  | { kind: 'mark'; mark: Exclude<Mark, SubagentMark> }
  | { kind: 'subagent'; mark?: SubagentMark; children: OutlineNode[] }
);

/** Puts a turn's messages and marks in reading order, with results beside their calls and subagents nested. */
export function outline({ id, messages, stored, live }: Turn, isLive: boolean): OutlineNode[] {
  const marks = marksOf([...(stored?.progress ?? []), ...(live?.progress ?? [])], isLive);
  const top: OutlineNode[] = [];
  const subagents = new Map<string, Extract<OutlineNode, { kind: 'subagent' }>>();
  const results = new Map(messages.flatMap((m) => (m.role === 'tool' ? [[m.toolCallId, m] as const] : [])));
  const unplaced = new Set(marks);

  const subagent = (subagentRunId: string, parent?: string): Extract<OutlineNode, { kind: 'subagent' }> => {
    if (!subagents.has(subagentRunId)) {
      const node: OutlineNode = { key: `subagent:${subagentRunId}`, kind: 'subagent', children: [] };
      place(node, parent);
      subagents.set(subagentRunId, node);
    }
    return subagents.get(subagentRunId)!;
  };
  const place = (node: OutlineNode, owner?: string): void => {
    (owner ? subagent(owner).children : top).push(node);
  };
  const placeMark = (mark: Mark): void => {
    unplaced.delete(mark);
    if (mark.kind === 'subagent') subagent(mark.id, mark.subagentRunId).mark = mark;
    else place({ key: `mark:${mark.key}`, kind: 'mark', mark }, mark.subagentRunId);
  };
  const placeMarksAfter = (anchor: string): void => {
    for (const mark of unplaced) if (mark.after === anchor) placeMark(mark);
  };

  placeMarksAfter(id);
  for (const message of messages) {
    const calls = (message.role === 'assistant' && message.toolCalls) || [];
    if (message.role !== 'tool' && message.content) {
      place({ key: `message:${message.id}`, kind: 'message', message }, message.subagentRunId);
    }
    if (!calls.some((call) => call.id === message.id)) placeMarksAfter(message.id);
    for (const call of calls) {
      place({ key: `call:${call.id}`, kind: 'call', call, result: results.get(call.id) }, message.subagentRunId);
      placeMarksAfter(call.id);
    }
  }
  unplaced.forEach(placeMark);
  return top;
}
