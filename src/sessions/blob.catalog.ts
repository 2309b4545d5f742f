import type { RunRef, ThreadKey, ThreadOwner } from './stored.js';
import type { OwnerFilter } from './thread.store.js';

export interface StoredBlob {
  /** A UUID, which is also the key of its bytes, unless `bytesKey` is set. */
  id: string;
  /** Set once a re-encryption has copied the bytes. */
  bytesKey?: string | null;
  /** If its bytes are encrypted, what opens them. */
  envelope?: string | null;
  size: number;
  /** Its bytes are in `attachments.store`, and not in the repository's own. */
  external: boolean;
}

/** What is known of a blob once its bytes are written. */
export interface BlobContent {
  digest: string;
  envelope?: string;
}

/** What keeps a blob. It lasts for `keepMs`, and beyond that for as long as its run is stored. */
export interface BlobReference {
  id: string;
  keepMs: number;
  /** The run need not have begun yet. An upload has none. */
  run?: RunRef;
  /** Names a value of a message, for its link. */
  name?: string;
  /** Absent beside a name if the run has replaced that value with one that is not this blob. */
  mediaType?: string;
}

/** Which blobs there are, whose they are, and what refers to them. A blob that nothing refers to is deleted. */
export interface BlobCatalog {
  /** Notes a blob before its bytes are written, so that a sweep finds them whatever happens next. */
  create(owner: ThreadOwner, blob: Omit<StoredBlob, 'size'>, reference: BlobReference): Promise<void>;
  /** Makes the blob readable. False if it is being deleted. */
  complete(id: string, content: BlobContent, size: number): Promise<boolean>;
  /** Adds a reference to a readable blob of this owner. Either this finds none, or no sweep takes the blob. */
  reuse(
    owner: ThreadOwner,
    by: { id?: string; digest?: string },
    added: BlobReference,
  ): Promise<StoredBlob | undefined>;
  /** Ends these references. */
  release(owner: ThreadOwner, referenceIds: string[]): Promise<void>;

  /** The owner's readable blob with this id. */
  find(owner: ThreadOwner, id: string): Promise<StoredBlob | undefined>;
  /** The blob that the thread's newest run with this name gave it to. */
  findNamed(key: ThreadKey, name: string): Promise<(StoredBlob & { mediaType?: string }) | undefined>;
  /** Those of the blobs that have a name in the thread. */
  named(threadPk: string, ids: string[]): Promise<string[]>;

  /** Drops a bounded batch of ended references, and marks the blobs that have none left. True if there may be more. */
  markUnused(owners?: OwnerFilter): Promise<boolean>;
  /** Marks a bounded batch of the owners' blobs, whatever refers to them. True if there may be more. */
  markAll(owners: OwnerFilter): Promise<boolean>;
  /** A bounded batch of the blobs that are marked for deletion, starting with the one that has waited longest. */
  marked(owners?: OwnerFilter): Promise<StoredBlob[]>;
  /** Puts a marked blob behind all the others that are marked. */
  postpone(id: string): Promise<void>;
  /** Forgets a blob whose bytes are deleted. If it is incomplete, it is instead marked again once it is `writeMs` old. */
  remove(id: string, writeMs: number): Promise<void>;
}
