import type { PayloadCodec } from '../payload-codec.js';
import type { JournalChunk, Lease } from '../stored.js';
import type { Columns } from './batch.js';
import type { Wakeups } from './wakeups.js';

// The parts of statements that every write under a lease shares.

export interface Held {
  watched: boolean;
}

export const LEASE: Columns<{ lease: Lease }> = {
  thread: ['uuid', ({ lease }) => lease.threadPk],
  seq: ['integer', ({ lease }) => lease.seq],
  uid: ['uuid', ({ lease }) => lease.uid],
  lease: ['uuid', ({ lease }) => lease.token],
};

/** For a statement that is no batch, and whose first values are `leaseValues`. */
export const HOLDS_LEASE = 'thread = $1 AND seq = $2 AND uid = $3 AND lease = $4 AND lease_expires_at > now()';

export function leaseValues({ threadPk, seq, uid, token }: Lease): unknown[] {
  return [threadPk, seq, uid, token];
}

/** Defines `held`: the items of a batch that still have their lease. It locks their runs in key order. */
export function heldRuns(prefix: string, lock: 'SHARE' | 'NO KEY UPDATE', condition = 'true'): string {
  return `held AS (
    SELECT g.*, r.watched FROM (SELECT * FROM given ORDER BY thread) g, LATERAL (
      SELECT watched FROM ${prefix}agui_runs
      WHERE thread = g.thread AND seq = g.seq AND uid = g.uid AND lease = g.lease AND lease_expires_at > now()
        AND ${condition}
      FOR ${lock}
    ) r)`;
}

/** For `heldRuns`: the journal still reaches the item's `confirmed_event`. A failover can keep a lease and lose events. */
export function journalIsWhole(prefix: string): string {
  return `(g.confirmed_event = 0 OR g.confirmed_event <= (
    SELECT max(last_event) FROM ${prefix}agui_events WHERE thread = g.thread AND seq = g.seq))`;
}

export function chunkColumns(codec: PayloadCodec): Columns<{ lease: Lease; chunk?: JournalChunk }> {
  return {
    chunk_end: ['integer', ({ chunk }) => chunk?.lastEvent],
    events: ['payload', ({ lease, chunk }) => chunk && codec.encodeEvents(chunk.lines ?? chunk.events, lease)],
  };
}

/** Stores the `chunkColumns` of `held`. */
export function insertChunks(prefix: string): string {
  return `journal AS (
    INSERT INTO ${prefix}agui_events (thread, seq, last_event, events)
    SELECT thread, seq, chunk_end, events FROM held WHERE events IS NOT NULL ON CONFLICT DO NOTHING)`;
}

/** True if the write held its lease. Wakes the run's followers, if it has any. */
export function announceWrite(wakeups: Wakeups, lease: Lease, [held]: Held[]): boolean {
  if (held?.watched) wakeups.send(lease.threadPk);
  return held !== undefined;
}
