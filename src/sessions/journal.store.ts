import type { JournalChunk, Lease, Reserve, RunRef, StoredClosing } from './stored.js';
import type { UsageRecord } from './usage.store.js';

export interface JournalRead {
  /** In order, starting after the cursor, and bounded in number and size. Empty when there are no more for now. */
  chunks: JournalChunk[];
  /** Present once the run has ended. */
  closing?: StoredClosing;
}

/** The events of runs, for replays and for followers on other replicas. */
export interface JournalStore {
  /**
   * Stores the chunk and the usage, all or nothing. Also false if the events before the chunk are missing, since a
   * journal with a gap would splice its replays.
   */
  append(lease: Lease, chunk: JournalChunk, usage?: UsageRecord[]): Promise<boolean>;
  /** Overwrites the stored chunk that ends with the same event, to take withdrawn text out of it. */
  replace(lease: Lease, chunk: JournalChunk): Promise<boolean>;
  /** Undefined if the run is gone. The first read of a running run wakes its thread, and so do its writes from then on. */
  read(run: RunRef, after: number, reserve?: Reserve): Promise<JournalRead | undefined>;
  /** Calls back with a thread that may have news. Wake-ups can be lost, so callers also poll. */
  onWake(listener: (threadPk: string) => void): void;
  /** Deletes a bounded batch of finished runs' older events. True if there may be more. */
  expire(olderThanMs: number): Promise<boolean>;
}
