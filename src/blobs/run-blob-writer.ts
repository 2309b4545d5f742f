import { randomUUID } from 'node:crypto';
import type { Message } from '@ag-ui/core';
import { digest } from '../protocol/json.js';
import { fingerprint } from '../protocol/long-text.js';
import { contentValues, isLarge, largeValues, shortened, type MessageValue } from '../protocol/message-values.js';
import type { BlobReference } from '../sessions/blob.catalog.js';
import type { BlobValue, RunRef, StoredMessage, ThreadOwner } from '../sessions/stored.js';
import { normalised, WRITE_MS, type BlobsService, type Encoding } from './blobs.service.js';
import { mayPack, pack } from './packed-text.js';
import type { RunBlobReader } from './run-blob-reader.js';
import { blobValuesOf } from './stored-messages.js';

/** The name under which the link to a message's value finds its blob. */
export function valueName(messageId: string, index: number): string {
  return `${digest(JSON.stringify(messageId))}/${index}`;
}

/** A media type without its parameters, or a harmless one in place of what is none. */
export function bareType(mimeType: string): string {
  return /^[\w.+-]{1,127}\/[\w.+-]{1,127}/.exec(mimeType)?.[0] ?? 'application/octet-stream';
}

/** Moves one run's large values to blobs. A reference is always written before the row that relies on it. */
export class RunBlobWriter {
  private readonly saved: { text: string; encoding: Encoding; blob: string; isPacked: boolean }[] = [];
  private readonly references: { id: string; message?: Message }[] = [];
  private values?: Map<Message, BlobValue[]>;
  private saving?: Promise<unknown>;

  constructor(
    private readonly blobs: BlobsService,
    private readonly owner: ThreadOwner,
    readonly reader: RunBlobReader,
    private readonly run: RunRef,
    /** Where links point. */
    readonly threadUrl: string,
  ) {}

  /** The input or output as its row holds it. Returns a promise only if there is something to write. */
  store<T extends { messages: Message[] }>(part: T): Promise<T> | T {
    const unsaved = part.messages.filter((each) => !this.values?.has(each) && this.valuesToSave(each).length);
    return unsaved.length ? this.save(unsaved).then(() => this.stored(part)) : this.stored(part);
  }

  /** The same, of what has been stored already. */
  stored<T extends { messages: Message[] }>(part: T): T {
    return this.values ? { ...part, messages: part.messages.map((message) => this.storedMessage(message)) } : part;
  }

  /** Keeps the links of an edited message from leading to what its earlier version had. */
  async replace(earlier: Message): Promise<void> {
    for (const { index, blob } of blobValuesOf(earlier))
      await this.blobs.catalog.reuse(this.owner, { id: blob }, this.reference({ name: valueName(earlier.id, index) }));
  }

  /** The text of native items or of a record, with references in place of what is large. */
  pack(text: string): Promise<string> | string {
    if (!mayPack(text)) return text;
    return pack(
      text,
      (value) => this.blobOf(value, 'utf8') !== undefined,
      ({ value, encoding }) => this.keep(value, encoding),
    );
  }

  /** Ends the links to what a guardrail has taken out of the run's input, which is now `messages`. */
  async withdrawRevised(messages: Message[]): Promise<void> {
    const isRevised = (saved: Message): boolean => messages.some((each) => each.id === saved.id && each !== saved);
    await this.release(this.references.filter(({ message }) => message && isRevised(message)).map(({ id }) => id));
  }

  /** A run that has begun keeps its uploads in their place. One that has not keeps nothing. */
  async settle(hasBegun: boolean): Promise<void> {
    // If this fails, both kinds of reference still run out by themselves.
    await this.release(hasBegun ? this.reader.uploads : this.references.map(({ id }) => id)).catch(() => undefined);
  }

  private async save(messages: Message[]): Promise<void> {
    for (const message of messages) {
      const values: BlobValue[] = [];
      for (const { index, kind, text: given, mimeType } of this.valuesToSave(message)) {
        const label = { name: valueName(message.id, index), mediaType: bareType(mimeType) };
        const encoding = kind === 'media' ? 'base64' : 'utf8';
        const text = normalised(given, encoding);
        const blob = await this.keep(text, encoding, this.reference(label, message));
        values.push({ index, blob, length: text.length, fingerprint: fingerprint(text) });
      }
      (this.values ??= new Map()).set(message, values);
    }
  }

  private storedMessage(message: Message): StoredMessage {
    const blobs = this.values?.get(message);
    if (!blobs) return message;
    const moved = contentValues(message).filter(({ index }) => blobs.some((value) => value.index === index));
    return { ...moved.reduce((rest, value) => shortened(rest, value, this.threadUrl), message), blobs };
  }

  private async release(referenceIds: string[]): Promise<void> {
    if (referenceIds.length) await this.blobs.catalog.release(this.owner, referenceIds);
  }

  /** An upload of any size stays in its blob, so that the client's link to it goes on working. */
  private valuesToSave(message: Message): MessageValue[] {
    if (!this.reader.uploads.length) return largeValues(message);
    return contentValues(message).filter(
      (value) => isLarge(value) || (value.kind === 'media' && this.reader.blobOf(value.text, 'base64')),
    );
  }

  private reference(label: Pick<BlobReference, 'name' | 'mediaType'>, message?: Message): BlobReference {
    const id = randomUUID();
    this.references.push({ id, message });
    return { id, keepMs: WRITE_MS, run: this.run, ...label };
  }

  private blobOf(text: string, encoding: Encoding): string | undefined {
    const saved = this.saved.findLast((each) => each.encoding === encoding && each.text === text);
    return saved?.blob ?? this.reader.blobOf(text, encoding);
  }

  /** One at a time, so that equal values which a framework writes at once still become one blob. */
  private keep(text: string, encoding: Encoding, named?: BlobReference): Promise<string> {
    const write = async (): Promise<string> => {
      const id = this.blobOf(text, encoding);
      if (!named && this.saved.some(({ blob, isPacked }) => isPacked && blob === id)) return id!;
      const reference = named ?? this.reference({});
      const known = id === undefined ? undefined : await this.blobs.catalog.reuse(this.owner, { id }, reference);
      const blob = known ?? (await this.blobs.save(this.owner, text, encoding, reference));
      this.saved.push({ text, encoding, blob: blob.id, isPacked: !named });
      return blob.id;
    };
    const kept = this.saving ? this.saving.then(write, write) : write();
    this.saving = kept;
    return kept;
  }
}
