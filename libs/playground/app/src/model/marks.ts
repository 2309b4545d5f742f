import { EventType } from '@ag-ui/client';
import type { ProgressEntry } from 'nestjs-agui/client';

export type Progress = 'running' | 'done' | 'failed' | 'waiting' | 'skipped' | 'unknown';

type MarkDetail =
  | { kind: 'step'; name: string; status: Progress; ms?: number }
  | { kind: 'subagent'; id: string; name: string; description?: string; status: Progress; ms?: number; end?: unknown }
  | { kind: 'event'; name: string; value: unknown };

/** Something that happened in a turn but is no message, pinned to its place among the messages. */
export type Mark = MarkDetail & {
  key: number;
  /** The message or tool call that it follows. */
  after?: string;
  /** The subagent that it belongs inside. */
  subagentRunId?: string;
};

/** Pairs each start with its end. Stored and live entries have one form, so a reload shows what the stream did. */
export function marksOf(entries: ProgressEntry[], isLive: boolean): Mark[] {
  const marks: Mark[] = [];
  const open = new Map<string, { mark: Mark; startedAt?: number }>();
  const status = isLive ? 'running' : 'unknown';

  for (const [key, { event, after, ms }] of entries.entries()) {
    const span = JSON.stringify([event.subagentRunId, 'stepName' in event && event.stepName]);
    const start = (detail: MarkDetail, subagentRunId: string | undefined): void => {
      const mark = { ...detail, key, after, subagentRunId };
      marks.push(mark);
      open.set(span, { mark, startedAt: ms });
    };
    const finish = (ending: { status: Progress; end?: unknown }): void => {
      const { mark = {}, startedAt } = open.get(span) ?? {};
      Object.assign(mark, ending, { ms: ms === undefined || startedAt === undefined ? undefined : ms - startedAt });
    };
    switch (event.type) {
      case EventType.STEP_STARTED:
        start({ kind: 'step', name: event.stepName, status }, event.subagentRunId);
        break;
      case EventType.SUBAGENT_STARTED: {
        const { subagentRunId: id, name, description } = event;
        start({ kind: 'subagent', id, name, description, status }, event.parentSubagentRunId);
        break;
      }
      case EventType.STEP_FINISHED:
        finish({ status: 'done' });
        break;
      case EventType.SUBAGENT_FINISHED:
        finish({ status: event.outcome?.type === 'suspended' ? 'waiting' : 'done', end: event.result });
        break;
      case EventType.SUBAGENT_ERROR:
        finish({ status: 'failed', end: event.message });
        break;
      case EventType.CUSTOM:
        marks.push({
          kind: 'event',
          name: event.name,
          value: event.value,
          key,
          after,
          subagentRunId: event.subagentRunId,
        });
    }
  }
  return marks;
}
