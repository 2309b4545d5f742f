import type { ThreadOwner } from '../stored.js';
import { bigint, flag, key, now, optional, owner, primary, table, text, time, uuid } from './entity-columns.js';

/** A run that waits for a worker, or that ended while it waited. The statement that begins the run deletes the row. */
export interface QueuedRunRow {
  thread: string;
  /** Orders the runs that are due at the same time. */
  seq: string;
  /** The run keeps it when it begins. */
  uid: string;
  runId: string;
  agent: string;
  /** Whose limits it counts against: a digest of its tenant, or of a user who has none. */
  share: string;
  status: 'queued' | 'cancelled' | 'failed';
  digest: string;
  command: string | null;
  closing: string | null;
  /** The app's handlers have yet to be told of its end. */
  announce: boolean;
  dueAt: Date;
  createdAt: Date;
  finishedAt: Date | null;
}

export interface ScheduleRow extends ThreadOwner {
  id: string;
  agent: string;
  threadId: string | null;
  cron: string;
  timeZone: string;
  text: string;
  /** Null while it is paused. */
  nextAt: Date | null;
  createdAt: Date;
}

const WAITING = "status = 'queued'";
export const TO_ANNOUNCE = 'announce AND finished_at IS NOT NULL';

export const QueuedRunEntity = table<QueuedRunRow>(
  'agui_queued_runs',
  {
    thread: primary(uuid),
    seq: primary({ ...bigint, generated: 'increment' }),
    uid: uuid,
    runId: text,
    agent: text,
    share: key,
    status: text,
    digest: text,
    command: optional(text),
    closing: optional(text),
    announce: flag,
    dueAt: time,
    createdAt: now,
    finishedAt: optional(time),
  },
  {
    indices: [
      { name: 'agui_queued_runs_order', columns: ['thread', 'dueAt', 'seq'], where: WAITING },
      { name: 'agui_queued_runs_id', columns: ['thread', 'runId'] },
      { name: 'agui_queued_runs_share', columns: ['share'], where: WAITING },
      { name: 'agui_queued_runs_to_announce', columns: ['finishedAt'], where: TO_ANNOUNCE },
    ],
  },
);

export const ScheduleEntity = table<ScheduleRow>(
  'agui_schedules',
  {
    id: primary(uuid),
    ...owner,
    agent: text,
    threadId: optional(text),
    cron: text,
    timeZone: text,
    text,
    nextAt: optional(time),
    createdAt: now,
  },
  {
    indices: [
      { name: 'agui_schedules_owner', columns: ['tenant', 'userId'] },
      { name: 'agui_schedules_due', columns: ['nextAt'], where: 'next_at IS NOT NULL' },
    ],
  },
);
