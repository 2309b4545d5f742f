import { createHash, type Hash } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { AguiSettings } from '../config/options.js';
import { decryptStream, encryptStream } from '../encryption/encrypted-stream.js';
import { Keyring } from '../encryption/keyring.js';
import type { AguiBlobStore } from '../interfaces/blob-store.js';
import type { BlobContent, StoredBlob } from '../sessions/blob.catalog.js';
import { SessionRepository } from '../sessions/session.repository.js';
import type { ThreadOwner } from '../sessions/stored.js';
import { BlobEnvelopes } from './blob-envelopes.js';

type Location = Omit<StoredBlob, 'size'>;

export const keyOf = ({ id, bytesKey }: Location): string => bytesKey ?? id;

/** The one place where a blob's bytes enter and leave a store, and where its content is digested and encrypted. */
@Injectable()
export class BlobBytes {
  readonly envelopes: BlobEnvelopes;

  constructor(
    private readonly repository: SessionRepository,
    private readonly settings: AguiSettings,
  ) {
    this.envelopes = new BlobEnvelopes(new Keyring(settings.encryption));
  }

  /** Whether new blobs go to `attachments.store`. */
  get external(): boolean {
    return this.settings.attachments.store !== undefined;
  }

  /** Gives equal content of one owner an equal digest. */
  hash({ tenant, userId }: ThreadOwner): Pick<Hash, 'update' | 'digest'> {
    return createHash('sha256').update(`${tenant}\n${userId}\n`);
  }

  /** `digestOfAll` is called once the bytes have ended. */
  async write(
    owner: ThreadOwner,
    blob: Location,
    bytes: AsyncIterable<Uint8Array>,
    digestOfAll: () => string,
  ): Promise<BlobContent> {
    const key = this.envelopes.newKey();
    await this.storeOf(blob).put(keyOf(blob), key ? encryptStream(key, bytes) : bytes);
    return this.envelopes.close(owner, blob.id, { key, digest: digestOfAll() });
  }

  /** Throws at once if the key is missing, so that a download is refused before its headers go out. */
  read(owner: ThreadOwner, blob: StoredBlob): AsyncIterable<Uint8Array> {
    return this.chunks(blob, blob.envelope ? this.envelopes.open(owner, blob.id, blob.envelope).key : undefined);
  }

  delete(blob: Location): Promise<void> {
    return this.storeOf(blob).delete(keyOf(blob));
  }

  private async *chunks(blob: StoredBlob, key: Buffer | undefined): AsyncIterable<Uint8Array> {
    const stored = this.storeOf(blob).get(keyOf(blob));
    let size = 0;
    for await (const chunk of key ? decryptStream(key, stored, `blob ${blob.id}`) : stored) {
      if ((size += chunk.length) > blob.size) break;
      yield chunk;
    }
    if (size !== blob.size) throw new Error(`The store does not hold the ${blob.size} bytes of the blob ${blob.id}.`);
  }

  /** Blobs from before an app chose a store stay readable where they are. */
  private storeOf({ id, external }: Location): AguiBlobStore {
    const store = external ? this.settings.attachments.store : this.repository.blobBytes;
    if (!store) throw new Error(`The blob ${id} was written to an attachments.store, and that option is not set now.`);
    return store;
  }
}
