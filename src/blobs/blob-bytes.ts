import { createHash, type Hash } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { AguiSettings } from '../config/options.js';
import type { AguiBlobStore } from '../interfaces/blob-store.js';
import type { StoredBlob } from '../sessions/blob.catalog.js';
import { SessionRepository } from '../sessions/session.repository.js';
import type { ThreadOwner } from '../sessions/stored.js';

type Location = Omit<StoredBlob, 'size'>;

/** The one place where a blob's bytes enter and leave a store, and where its content is digested. */
@Injectable()
export class BlobBytes {
  constructor(
    private readonly repository: SessionRepository,
    private readonly settings: AguiSettings,
  ) {}

  /** Whether new blobs go to `attachments.store`. */
  get external(): boolean {
    return this.settings.attachments.store !== undefined;
  }

  /** Gives equal content of one owner an equal digest. */
  hash({ tenant, userId }: ThreadOwner): Pick<Hash, 'update' | 'digest'> {
    return createHash('sha256').update(`${tenant}\n${userId}\n`);
  }

  write(_owner: ThreadOwner, blob: Location, bytes: AsyncIterable<Uint8Array>): Promise<void> {
    return this.storeOf(blob).put(blob.id, bytes);
  }

  async *read(_owner: ThreadOwner, blob: StoredBlob): AsyncIterable<Uint8Array> {
    let size = 0;
    for await (const chunk of this.storeOf(blob).get(blob.id)) {
      if ((size += chunk.length) > blob.size) break;
      yield chunk;
    }
    if (size !== blob.size) throw new Error(`The store does not hold the ${blob.size} bytes of the blob ${blob.id}.`);
  }

  delete(blob: Location): Promise<void> {
    return this.storeOf(blob).delete(blob.id);
  }

  /** Blobs from before an app chose a store stay readable where they are. */
  private storeOf({ id, external }: Location): AguiBlobStore {
    const store = external ? this.settings.attachments.store : this.repository.blobBytes;
    if (!store) throw new Error(`The blob ${id} was written to an attachments.store, and that option is not set now.`);
    return store;
  }
}
