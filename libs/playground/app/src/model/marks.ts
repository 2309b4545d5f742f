import { EventType, type AGUIEvent, type Message, type TokenUsage } from '@ag-ui/client';
import { startsTurn } from './turns.js';

export type Progress = 'running' | 'done' | 'failed' | 'waiting';

export type MarkDetail =
  | { kind: 'step'; name: string; status: Progress; ms?: number }
  | { kind: 'subagent'; id: string; name: string; description?: string; status: Progress; ms?: number; end?: unknown }
  | { kind: 'event'; label: 'Custom event' | 'Raw event'; name?: string; value: unknown }
  | {
      kind: 'end';
      stopped?: boolean;
      error?: { message: string; code?: string };
      usage?: TokenUsage[];
      result?: unknown;
      ms?: number;
    };

/** Something that happened in a run but is no message, pinned to its place among the messages. */
export type Mark = MarkDetail & {
  key: number;
  turnId?: string;
  /** The message or tool call that it follows. */
  after?: string;
  /** The subagent that it belongs inside. */
  subagentRunId?: string;
  at: number;
};

export interface Moment {
  messages: readonly Message[];
  /** Milliseconds since the request. */
  at: number;
  /** A replay arrives all at once, so it says nothing about how long things took. */
  replayed: boolean;
}

let nextKey = 0;

export function failRunning(marks: Mark[]): Mark[] {
  return marks.map((mark) => ('status' in mark && mark.status === 'running' ? { ...mark, status: 'failed' } : mark));
}

export function markEvent(marks: Mark[], event: AGUIEvent, { messages, at, replayed }: Moment): Mark[] {
  const since = (start: number): number | undefined => (replayed ? undefined : at - start);
  const add = (detail: MarkDetail, subagentRunId?: string, to = marks): Mark[] => {
    const last = messages.at(-1);
    const after = (last?.role === 'assistant' && last.toolCalls?.at(-1)?.id) || last?.id;
    return [...to, { ...detail, key: nextKey++, turnId: messages.findLast(startsTurn)?.id, after, subagentRunId, at }];
  };
  const finish = (matches: (mark: Mark) => boolean, status: Progress, end?: unknown): Mark[] =>
    marks.map((mark) =>
      'status' in mark && mark.status === 'running' && matches(mark)
        ? { ...mark, status, end, ms: since(mark.at) }
        : mark,
    );
  const isSubagent = (id: string) => (mark: Mark) => mark.kind === 'subagent' && mark.id === id;

  switch (event.type) {
    case EventType.STEP_STARTED:
      return add({ kind: 'step', name: event.stepName, status: 'running' }, event.subagentRunId);
    case EventType.STEP_FINISHED:
      return finish(
        (mark) => mark.kind === 'step' && mark.name === event.stepName && mark.subagentRunId === event.subagentRunId,
        'done',
      );
    case EventType.SUBAGENT_STARTED: {
      const { subagentRunId: id, name, description } = event;
      return add({ kind: 'subagent', id, name, description, status: 'running' }, event.parentSubagentRunId);
    }
    case EventType.SUBAGENT_FINISHED:
      return finish(
        isSubagent(event.subagentRunId),
        event.outcome?.type === 'suspended' ? 'waiting' : 'done',
        event.result,
      );
    case EventType.SUBAGENT_ERROR:
      return finish(isSubagent(event.subagentRunId), 'failed', event.message);
    case EventType.CUSTOM:
      return add({ kind: 'event', label: 'Custom event', name: event.name, value: event.value }, event.subagentRunId);
    case EventType.RAW:
      return add({ kind: 'event', label: 'Raw event', name: event.source, value: event.event }, event.subagentRunId);
    case EventType.RUN_FINISHED: {
      const { usage, result, outcome } = event;
      return add({ kind: 'end', stopped: outcome?.type === 'cancelled', usage, result, ms: since(0) });
    }
    case EventType.RUN_ERROR: {
      const { message, code, usage } = event;
      return add({ kind: 'end', error: { message, code }, usage, ms: since(0) }, undefined, failRunning(marks));
    }
    default:
      return marks;
  }
}
