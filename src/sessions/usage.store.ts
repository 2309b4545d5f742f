import type { UsageQuery, UsageRow } from '../protocol/views.js';
import type { OwnerFilter } from './thread.store.js';

/** Token counts. `RunStore.finish` writes them, and they outlive their thread. */
export interface UsageStore {
  query(query: UsageQuery): Promise<UsageRow[]>;
  /** Takes the owners' names off their records. */
  anonymise(owners: OwnerFilter): Promise<void>;
}
