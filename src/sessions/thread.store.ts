import type { MetadataUpdate } from '../protocol/thread-metadata.js';
import type { RunStatus, ThreadMetadata } from '../protocol/views.js';
import type { Lease, StoredThread, ThreadKey, ThreadOwner, ThreadRef } from './stored.js';
import type { StoredInterrupt } from './stored-interrupt.js';

/** One owner, or without `userId` every owner in the tenant. */
export interface OwnerFilter {
  tenant: string;
  userId?: string;
}

export interface ListPosition {
  updatedAt: string;
  threadPk: string;
}

export interface ThreadFilter {
  agent?: string;
  status?: RunStatus;
  /** Compared as text. */
  metadata?: ThreadMetadata;
  /** In capitals. A hint: a store may leave out a thread whose title is plain ASCII and lacks one of them. */
  titleWords?: string[];
  archived: boolean[];
  limit: number;
  before?: ListPosition;
}

export interface ThreadUpdate {
  title?: string;
  archived?: boolean;
  /** Applied by `updatedMetadata`, so that no concurrent update is lost. If that throws, nothing changes. */
  metadata?: MetadataUpdate;
}

/** Threads, and what belongs to a whole thread: its interrupts, its states and its adapters' records. */
export interface ThreadStore {
  find(key: ThreadKey): Promise<StoredThread | undefined>;
  /** Newest first. */
  list(owner: ThreadOwner, filter: ThreadFilter): Promise<StoredThread[]>;
  update(key: ThreadKey, changes: ThreadUpdate): Promise<StoredThread | undefined>;
  /** Sets the title, unless `update` has ever set one. */
  suggestTitle(thread: ThreadRef, title: string): Promise<void>;
  /** A page of these owners' threads, in key order. */
  keys(owners: OwnerFilter, after?: ThreadKey): Promise<ThreadKey[]>;

  /** The pending interrupts, and those that these runs raised or acted on. Oldest first. */
  interrupts(thread: ThreadRef, seqs: number[]): Promise<StoredInterrupt[]>;
  /** The state with this digest, as JSON. */
  readState(thread: ThreadRef, digest: string): Promise<string | undefined>;
  /** The records whose keys start with any of the prefixes, in key order. */
  listRecords(thread: ThreadRef, prefixes: string[]): Promise<[key: string, value: string][]>;
  /** Writes all entries or none. `null` deletes a key. */
  putRecords(lease: Lease, entries: [key: string, value: string | null][]): Promise<boolean>;

  /** The thread vanishes and its run loses its lease, at once. Resolves when all that it held is gone too. */
  delete(key: ThreadKey): Promise<boolean>;
  /** Deletes all the owners' threads in the same way, and returns their number. */
  erase(owners: OwnerFilter): Promise<number>;
  /** Deletes the owners' schedules, also on a replica that has no workers. */
  eraseSchedules(owners: OwnerFilter): Promise<void>;
  /** Deletes a bounded batch of threads that have been idle this long. True if there may be more. */
  expire(idleMs: number): Promise<boolean>;
  /** Finishes a bounded batch of deletions that a crash or an outage cut short. True if there may be more. */
  purge(): Promise<boolean>;
}
