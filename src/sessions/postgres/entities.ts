import type { TokenCounts } from '../../protocol/token-counts.js';
import type { EntitySchema, EntitySchemaOptions } from 'typeorm';
import type { InterruptStatus, RunStatus } from '../../protocol/views.js';
import type { StopReason } from '../run.store.js';
import type { ThreadKey, ThreadOwner } from '../stored.js';
import { ApprovalEntity, InboxEntity } from './approval-entities.js';
import { blobEntities } from './blob-entities.js';
import {
  bigint,
  flag,
  integer,
  key,
  now,
  optional,
  owner,
  primary,
  table,
  text,
  time,
  uuid,
} from './entity-columns.js';
import { QueuedRunEntity, ScheduleEntity, TO_ANNOUNCE } from './worker-entities.js';

/** Text from the `PayloadCodec`. No statement looks inside it. */
type Payload = string;

export interface ThreadRow extends ThreadKey {
  id: string;
  title: Payload | null;
  /** The title was set by hand, so none is written for the thread any more. */
  renamed: boolean;
  metadata: Payload | null;
  /** From the `MetadataCodec`. Only statements read them. */
  metadataDigests?: string[] | null;
  agent: string;
  archived: boolean;
  lastSeq: number;
  headUid: string;
  createdAt: Date;
  updatedAt: Date;
}

interface OfRun {
  thread: string;
  seq: number;
}

export interface RunRow extends OfRun {
  uid: string;
  runId: string | null;
  agent: string;
  status: RunStatus;
  /** While the run is running, the reason that it was asked to stop for. */
  cancelReason: StopReason | null;
  attempts: number;
  /** How often a replica has tried to end the run after its own went away. */
  recoveries: number;
  /** How many of its attempts ended by letting go of the run, and not by a crash. */
  handovers: number;
  /** What a durable run needs in order to continue. Both are null once it has ended. */
  command: Payload | null;
  checkpoint: Payload | null;
  /** The app's handlers have yet to be told of its end. */
  announce: boolean;
  /** Null on runs of schema 1, which every load therefore reads. */
  idHashes: string | null;
  blockHashes: string | null;
  /** `output.window.from`, where a load can see it. */
  windowStart: number | null;
  parentSeq: number | null;
  parentCut: number | null;
  messageCount: number;
  input: Payload;
  output: Payload | null;
  native: Payload | null;
  closing: Payload | null;
  lastEvent: number | null;
  lease: string;
  leaseExpiresAt: Date | null;
  /** Another replica follows the run, and wants a wake-up on its writes. */
  watched: boolean;
  startedAt: Date;
  finishedAt: Date | null;
}

export interface InterruptRow extends OfRun {
  ordinal: number;
  status: InterruptStatus;
  request: Payload;
  answer: Payload | null;
  decidedBy: string | null;
  decidedAt: Date | null;
  resumedBy: number | null;
  /** The run that raised it or last changed it. */
  changedBy: number;
}

interface EventsRow extends OfRun {
  lastEvent: number;
  events: Payload;
  createdAt: Date;
}

interface KeyedRow extends OfRun {
  key: string;
  value: Payload;
}

interface DeletionRow extends ThreadOwner {
  thread: string;
}

interface ModelCallRow extends ThreadOwner, Record<keyof TokenCounts, string> {
  id: string;
  /** The `uid` of the run. */
  run: string;
  agent: string;
  provider: string;
  model: string;
  estimated: boolean;
  createdAt: Date;
}

const runKey = { thread: primary(uuid), seq: primary(integer) };

/** Picks the runs that do not simply continue the run before them. A statement must repeat it to use the index. */
export const IS_FORK = 'seq > 1 AND (parent_seq IS DISTINCT FROM seq - 1 OR parent_cut IS NOT NULL)';

function ofRun(name: string): EntitySchemaOptions<OfRun>['foreignKeys'] {
  const columnNames = ['thread', 'seq'];
  return [
    { name: `${name}_run`, target: 'agui_runs', columnNames, referencedColumnNames: columnNames, onDelete: 'CASCADE' },
  ];
}

function keyedByThread(name: string): EntitySchema<KeyedRow> {
  return table<KeyedRow>(
    name,
    { thread: primary(uuid), key: primary(key), seq: integer, value: text },
    { foreignKeys: ofRun(name), indices: [{ name: `${name}_of_run`, columns: ['thread', 'seq'] }] },
  );
}

export const ThreadEntity = table<ThreadRow>(
  'agui_threads',
  {
    id: primary(uuid),
    ...owner,
    threadId: key,
    title: optional(text),
    renamed: flag,
    metadata: optional(text),
    metadataDigests: { ...optional(key), array: true, select: false },
    agent: text,
    archived: flag,
    lastSeq: integer,
    headUid: uuid,
    createdAt: { ...now, precision: 3 },
    updatedAt: { ...now, precision: 3 },
  },
  {
    uniques: [{ name: 'agui_threads_key', columns: ['tenant', 'userId', 'threadId'] }],
    indices: [
      { name: 'agui_threads_listing', columns: ['tenant', 'userId', 'archived', 'updatedAt', 'id'] },
      // TypeORM cannot describe a GIN index.
      { name: 'agui_threads_metadata', columns: ['metadataDigests'], synchronize: false },
    ],
  },
);

export const RunEntity = table<RunRow>(
  'agui_runs',
  {
    ...runKey,
    uid: uuid,
    runId: optional(text),
    agent: text,
    status: text,
    cancelReason: optional(text),
    attempts: { ...integer, default: 1 },
    recoveries: { ...integer, default: 0 },
    handovers: { ...integer, default: 0 },
    command: optional(text),
    checkpoint: optional(text),
    announce: flag,
    idHashes: optional(text),
    blockHashes: optional(text),
    windowStart: optional(integer),
    parentSeq: optional(integer),
    parentCut: optional(integer),
    messageCount: integer,
    input: text,
    output: optional(text),
    native: optional(text),
    closing: optional(text),
    lastEvent: optional(integer),
    lease: uuid,
    leaseExpiresAt: optional(time),
    watched: flag,
    startedAt: now,
    finishedAt: optional(time),
  },
  {
    indices: [
      { name: 'agui_runs_running', columns: ['cancelReason'], where: "status = 'running'" },
      { name: 'agui_runs_forks', columns: ['thread', 'seq'], where: IS_FORK },
      { name: 'agui_runs_to_announce', columns: ['finishedAt'], where: TO_ANNOUNCE },
    ],
  },
);

export const InterruptEntity = table<InterruptRow>(
  'agui_interrupts',
  {
    ...runKey,
    ordinal: primary(integer),
    status: text,
    request: text,
    answer: optional(text),
    decidedBy: optional(key),
    decidedAt: optional(time),
    resumedBy: optional(integer),
    changedBy: integer,
  },
  {
    foreignKeys: ofRun('agui_interrupts'),
    indices: [{ name: 'agui_interrupts_decider', columns: ['decidedBy'], where: 'decided_by IS NOT NULL' }],
  },
);

export const DeletionEntity = table<DeletionRow>('agui_deletions', { thread: primary(uuid), ...owner });

export const UsageEntity = table<ModelCallRow>(
  'agui_usage',
  {
    id: primary(uuid),
    run: uuid,
    ...owner,
    agent: text,
    provider: { ...text, default: '' },
    model: { ...text, default: '' },
    inputTokens: bigint,
    outputTokens: bigint,
    totalTokens: bigint,
    cachedInputTokens: { ...bigint, default: 0 },
    cacheWriteInputTokens: { ...bigint, default: 0 },
    reasoningTokens: { ...bigint, default: 0 },
    estimated: flag,
    createdAt: now,
  },
  { indices: [{ name: 'agui_usage_owner', columns: ['tenant', 'userId', 'createdAt'] }] },
);

/** For the `entities` of an app's own DataSource, so that its schema tools know these tables and leave them alone. */
export const aguiEntities: EntitySchema[] = [
  table('agui_schema', { version: primary(integer), oldestReader: integer }),
  ThreadEntity,
  RunEntity,
  InterruptEntity,
  table<EventsRow>(
    'agui_events',
    { ...runKey, lastEvent: primary(integer), events: text, createdAt: now },
    { foreignKeys: ofRun('agui_events'), indices: [{ name: 'agui_events_age', columns: ['createdAt'] }] },
  ),
  keyedByThread('agui_states'),
  keyedByThread('agui_records'),
  DeletionEntity,
  QueuedRunEntity,
  ScheduleEntity,
  ApprovalEntity,
  InboxEntity,
  ...blobEntities,
  table('agui_keys', { label: primary(key), inUseUntil: time }),
  UsageEntity,
];
