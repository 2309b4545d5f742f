import { randomUUID } from 'node:crypto';
import { Injectable, Logger } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { v7 as timeOrderedUuid } from 'uuid';
import { AguiSettings } from '../config/options.js';
import { MemoryBudget } from '../memory/memory-budget.js';
import { refusal } from '../protocol/errors.js';
import type { BlobCatalog, BlobReference, StoredBlob } from '../sessions/blob.catalog.js';
import { SessionRepository } from '../sessions/session.repository.js';
import type { ThreadOwner } from '../sessions/stored.js';
import type { OwnerFilter } from '../sessions/thread.store.js';
import { BlobBytes } from './blob-bytes.js';

/** How long a write may take, and how long its blob then waits for the run that it is meant for. */
export const WRITE_MS = 60 * 60_000;
const IDLE_MS = 5 * 60_000;
/** A multiple of four, so that each slice of base64 decodes alone. */
const SLICE_LENGTH = 2 ** 18;

/** How a string stands for bytes. */
export type Encoding = 'base64' | 'utf8';

/** Writes, reads and deletes blobs. Every method goes by the owner, so an id alone opens nothing. */
@Injectable()
export class BlobsService {
  readonly catalog: BlobCatalog;
  private readonly logger = new Logger('AguiBlobs');
  /** Recently read values, since each turn of a thread needs the same ones. */
  private readonly recent: LRUCache<string, string>;

  constructor(
    repository: SessionRepository,
    private readonly bytes: BlobBytes,
    readonly budget: MemoryBudget,
    settings: AguiSettings,
  ) {
    this.catalog = repository.blobs;
    this.recent = new LRUCache({ maxSize: Math.ceil(settings.limits.cacheBytes / 2), ttl: IDLE_MS });
  }

  /** Stores a `normalised` value that is in memory, unless the owner has it already. */
  async save(owner: ThreadOwner, text: string, encoding: Encoding, reference: BlobReference): Promise<StoredBlob> {
    const hash = this.bytes.hash(owner);
    for (const slice of slices(text, encoding)) hash.update(slice, encoding);
    const digest = hash.digest('base64url');
    // Decoding again costs less than holding a whole file's bytes, which sets off a full garbage collection.
    const chunks = decoded(text, encoding);
    return (await this.reuseEqual(owner, digest, reference)) ?? this.write(owner, chunks, reference, () => digest);
  }

  /** Stores a stream, and resolves to the blob with the id of the reference that keeps it. */
  async saveStream(
    owner: ThreadOwner,
    stream: AsyncIterable<Uint8Array>,
    keepMs: number,
  ): Promise<{ blob: StoredBlob; referenceId: string }> {
    const hash = this.bytes.hash(owner);
    async function* hashed(): AsyncIterable<Uint8Array> {
      for await (const chunk of stream) {
        hash.update(chunk);
        yield chunk;
      }
    }
    let digest = '';
    const whileWriting = { id: randomUUID(), keepMs: WRITE_MS };
    const written = await this.write(owner, hashed(), whileWriting, () => (digest = hash.digest('base64url')));
    // The digest is known only now. The oldest blob that has it is the one to keep, and the sweep takes a copy.
    const reference = { id: randomUUID(), keepMs };
    const blob = await this.reuseEqual(owner, digest, reference);
    if (!blob) throw deletedMeanwhile();
    await this.catalog.release(owner, [whileWriting.id]);
    if (blob.id !== written.id) await this.sweepNow(owner);
    return { blob, referenceId: reference.id };
  }

  read(owner: ThreadOwner, blob: StoredBlob): AsyncIterable<Uint8Array> {
    return this.bytes.read(owner, blob);
  }

  /** The whole of a blob that a thread refers to. */
  async load(owner: ThreadOwner, id: string, encoding: Encoding): Promise<string> {
    const key = `${owner.tenant}\n${owner.userId}\n${id}\n${encoding}`;
    const known = this.recent.get(key);
    if (known !== undefined) return known;
    const blob = await this.catalog.find(owner, id);
    if (!blob) throw deletedMeanwhile();
    const whole = Buffer.allocUnsafe(blob.size);
    let at = 0;
    for await (const chunk of this.read(owner, blob)) {
      whole.set(chunk, at);
      at += chunk.length;
    }
    const text = whole.toString(encoding);
    this.recent.set(key, text, { size: 1 + text.length * (encoding === 'utf8' ? 2 : 1) });
    return text;
  }

  /** Deletes a bounded batch of the blobs that nothing refers to. True if there may be more. */
  async sweep(owners?: OwnerFilter): Promise<boolean> {
    this.recent.purgeStale();
    const more = await this.catalog.markUnused(owners);
    const marked = await this.catalog.marked(owners);
    if (marked.length) this.recent.clear();
    for (const blob of marked) {
      try {
        await this.discard(blob, WRITE_MS);
      } catch (error) {
        // Otherwise every later sweep would stop at the same blob.
        await this.catalog.postpone(blob.id);
        throw error;
      }
    }
    return more || marked.length > 0;
  }

  /** Deletes what the owner no longer refers to. If the store is away, that is left to a later sweep. */
  async sweepNow({ tenant, userId }: ThreadOwner): Promise<void> {
    try {
      while (await this.sweep({ tenant, userId }));
    } catch (error) {
      this.logger.error('Some blobs are left for a later sweep to delete', (error as Error).stack);
    }
  }

  /** Deletes all the owners' blobs, unused uploads too. */
  async erase(owners: OwnerFilter): Promise<void> {
    while (await this.catalog.markAll(owners));
    while (await this.sweep(owners));
  }

  private reuseEqual(owner: ThreadOwner, digest: string, reference: BlobReference): Promise<StoredBlob | undefined> {
    return this.catalog.reuse(owner, { digest: this.bytes.envelopes.storedDigest(owner, digest) }, reference);
  }

  private async write(
    owner: ThreadOwner,
    source: Iterable<Uint8Array> | AsyncIterable<Uint8Array>,
    reference: BlobReference,
    digestOfAll: () => string,
  ): Promise<StoredBlob> {
    const blob = { id: timeOrderedUuid(), external: this.bytes.external, size: 0 };
    async function* counted(): AsyncIterable<Uint8Array> {
      for await (const chunk of source) {
        blob.size += chunk.length;
        yield chunk;
      }
    }
    await this.catalog.create(owner, blob, reference);
    try {
      const content = await this.bytes.write(owner, blob, counted(), digestOfAll);
      if (await this.catalog.complete(blob.id, content, blob.size)) return { ...blob, envelope: content.envelope };
      throw deletedMeanwhile();
    } catch (error) {
      // If this fails too, a sweep takes over.
      await this.abandon(owner, blob, reference).catch(() => undefined);
      throw error;
    }
  }

  private async abandon(owner: ThreadOwner, blob: StoredBlob, reference: BlobReference): Promise<void> {
    await this.catalog.release(owner, [reference.id]);
    // A write whose answer was lost may have completed the blob, which another run may use by now.
    if (!(await this.catalog.find(owner, blob.id))) await this.discard(blob);
  }

  private async discard(blob: StoredBlob, writeMs = 0): Promise<void> {
    await this.bytes.delete(blob);
    await this.catalog.remove(blob.id, writeMs);
  }
}

/** Characters that only base64 for URLs, or in lines, has. Looking for each is quicker than running a pattern. */
const NOT_STANDARD = ['-', '_', '\n', ' '];

/** The text as it comes back from its bytes: in standard base64, or without halves of characters. */
export function normalised(text: string, encoding: Encoding): string {
  if (encoding === 'utf8') return text.toWellFormed();
  const isStandard = text.length % 4 === 0 && !NOT_STANDARD.some((character) => text.includes(character));
  return isStandard ? text : Buffer.from(text, 'base64').toString('base64');
}

function* slices(text: string, encoding: Encoding): Iterable<string> {
  if (encoding === 'utf8') return yield text;
  for (let at = 0; at < text.length; at += SLICE_LENGTH) yield text.slice(at, at + SLICE_LENGTH);
}

function* decoded(text: string, encoding: Encoding): Iterable<Buffer> {
  for (const slice of slices(text, encoding)) yield Buffer.from(slice, encoding);
}

function deletedMeanwhile(): Error {
  return refusal('attachment_not_found', 'The attachment was deleted.');
}
