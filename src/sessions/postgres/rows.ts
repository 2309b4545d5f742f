import type { RunErrorEvent } from '@ag-ui/core';
import type { CancelReason, RunEnding } from '../../protocol/views.js';
import type { PayloadCodec } from '../payload-codec.js';
import type { Position, RunInput, RunOutput, StoredRun, ThreadRef } from '../stored.js';
import type { Answer, RaisedInterrupt, StoredInterrupt } from '../stored-interrupt.js';
import type { OwnerFilter } from '../thread.store.js';
import type { InterruptRow, RunRow } from './entities.js';

type EndingFields = Pick<RunRow, 'status' | 'cancelReason' | 'closing'>;
export type ParentFields = Pick<RunRow, 'parentSeq' | 'parentCut'>;
export type RunFields = EndingFields &
  ParentFields &
  Pick<RunRow, 'seq' | 'uid' | 'lease' | 'runId' | 'agent' | 'input' | 'output'> &
  Partial<Pick<RunRow, 'native'>>;
/** The time is text when the row was read as JSON. */
export type InterruptFields = Omit<InterruptRow, 'thread' | 'changedBy' | 'decidedAt'> & {
  decidedAt: Date | string | null;
};

/** A `where` for any entity that has an owner. */
export function ownedBy({ tenant, userId }: OwnerFilter): OwnerFilter {
  return userId === undefined ? { tenant } : { tenant, userId };
}

export function toEnding(
  { status, cancelReason, closing }: EndingFields,
  thread: ThreadRef,
  codec: PayloadCodec,
): RunEnding {
  if (status === 'cancelled' && cancelReason) return { status, cancelReason: cancelReason as CancelReason };
  if (status !== 'failed' || closing === null) return { status };
  const { code = 'agent_error', message } = codec.decodeJson<RunErrorEvent>(closing, thread, 'closing');
  return { status, error: { code, message } };
}

export function toParent({ parentSeq, parentCut }: ParentFields): Position | undefined {
  return parentSeq === null ? undefined : { seq: parentSeq, cut: parentCut ?? undefined };
}

export function toRun(row: RunFields, thread: ThreadRef, codec: PayloadCodec): StoredRun {
  return {
    seq: row.seq,
    uid: row.uid,
    token: row.lease,
    runId: row.runId ?? undefined,
    agent: row.agent,
    parent: toParent(row),
    input: codec.decodeJson<RunInput>(row.input, thread, 'input'),
    output: row.output === null ? undefined : codec.decodeJson<RunOutput>(row.output, thread, 'output'),
    native: codec.decode(row.native ?? null, thread, 'native'),
    size: row.input.length + (row.output?.length ?? 0) + (row.native?.length ?? 0),
    ...toEnding(row, thread, codec),
  };
}

export function toInterrupt(row: InterruptFields, thread: ThreadRef, codec: PayloadCodec): StoredInterrupt {
  return {
    ...codec.decodeJson<RaisedInterrupt>(row.request, thread, 'request'),
    seq: row.seq,
    ordinal: row.ordinal,
    status: row.status,
    answer: row.answer === null ? undefined : codec.decodeJson<Answer>(row.answer, thread, 'answer'),
    decidedBy: row.decidedBy ?? undefined,
    decidedAt: row.decidedAt === null ? undefined : new Date(row.decidedAt).toISOString(),
    resumedBy: row.resumedBy ?? undefined,
  };
}
