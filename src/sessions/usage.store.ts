import type { TokenUsage } from '@ag-ui/core';
import type { UsageQuery, UsageRow } from '../protocol/views.js';
import type { Lease, RunRef } from './stored.js';
import type { OwnerFilter } from './thread.store.js';

/**
 * The tokens of one model call. A record replaces a stored estimate with the same `id`, and never any other record, so
 * a write can be repeated. A record of no tokens counts as none.
 */
export interface UsageRecord extends Required<TokenUsage> {
  /** A UUID. */
  id: string;
  /** The provider has not reported the call, which is under way or was cut off. */
  estimated: boolean;
}

/** Token counts, which outlive their thread. Most are written by `JournalStore.append` and `RunStore.finish`. */
export interface UsageStore {
  /** For a run that has no events to write them with. False if the lease is lost. */
  record(lease: Lease, records: UsageRecord[]): Promise<boolean>;
  /** What providers have reported for the run so far, under any of its leases, by model. Without the estimates. */
  reported(run: RunRef): Promise<TokenUsage[]>;
  query(query: UsageQuery): Promise<UsageRow[]>;
  /** Takes the owners' names off their records. */
  anonymise(owners: OwnerFilter): Promise<void>;
}
