import type { AguiBlobStore } from '../interfaces/blob-store.js';
import type { ApprovalStore } from './approval.store.js';
import type { BlobCatalog } from './blob.catalog.js';
import type { JournalStore } from './journal.store.js';
import type { RunStore } from './run.store.js';
import type { ThreadStore } from './thread.store.js';
import type { UsageStore } from './usage.store.js';

/**
 * Where threads live. Every write that takes a lease checks it by the store's clock, and answers false if it is lost.
 * A store that cannot be reached rejects with a `StoreUnavailableError`.
 */
export abstract class SessionRepository {
  abstract readonly threads: ThreadStore;
  abstract readonly runs: RunStore;
  abstract readonly journal: JournalStore;
  abstract readonly approvals: ApprovalStore;
  abstract readonly usage: UsageStore;
  abstract readonly blobs: BlobCatalog;
  /** Holds the bytes of blobs, unless `attachments.store` does. */
  abstract readonly blobBytes: AguiBlobStore;
  /** Rejects unless the store can take writes. */
  abstract ping(): Promise<void>;
}
