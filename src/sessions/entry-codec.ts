import type { EncryptionKey } from '../encryption/encryption-key.js';
import { contextOf, ENCRYPTED, tagOf, type PayloadCodec } from './payload-codec.js';
import type { ThreadRef } from './stored.js';

export type Entry = [name: string, value: string];
/** The names from the first up to, but without, the second. */
export type NameRange = [from: string, to: string];

const startingWith = (prefix: string): NameRange => [prefix, `${prefix}\u{10ffff}`];

/**
 * Encodes payloads that are found by a name: states and records. A name can tell of the content, as a digest does.
 * So with a key, the row's name is a keyed digest, and the real name is encrypted with the value.
 */
export class EntryCodec {
  constructor(
    private readonly codec: PayloadCodec,
    private readonly kind: 'state' | 'record',
  ) {}

  /** The name that a new row gets. */
  encodeName(name: string, thread: ThreadRef): string {
    const key = this.codec.keyring.current;
    return key ? this.hide(name, thread, key) : name;
  }

  encodeValue([name, value]: Entry, thread: ThreadRef): string {
    return this.codec.encode(
      this.codec.keyring.current ? `${JSON.stringify(name)}\n${value}` : value,
      thread,
      this.kind,
    );
  }

  decode([name, stored]: Entry, thread: ThreadRef): Entry {
    const text = this.codec.decode(stored, thread, this.kind);
    if (!stored.startsWith(ENCRYPTED)) return [name, text];
    const end = text.indexOf('\n');
    return [JSON.parse(text.slice(0, end)) as string, text.slice(end + 1)];
  }

  /** Every name that the entry may be stored under: plain, or by any of the keys. */
  storedNames(name: string, thread: ThreadRef): string[] {
    return [name, ...this.codec.keyring.keys.map((key) => this.hide(name, thread, key))];
  }

  /** Where the entries whose names start with `prefix` are. Others can be among them, if it does not end in a slash. */
  rangesOf(prefix: string, thread: ThreadRef): NameRange[] {
    const folder = prefix.slice(0, prefix.lastIndexOf('/') + 1);
    return [prefix, ...this.storedNames(folder, thread).slice(1)].map(startingWith);
  }

  /** Where entries under keys that this server lacks are. A reader that finds one fails, rather than miss it. */
  foreignRanges(): NameRange[] {
    const known = this.codec.keyring.keys.map(tagOf).sort().flatMap(startingWith);
    const [first, last] = startingWith(ENCRYPTED);
    const bounds = [first, ...known, last];
    return bounds.flatMap((from, index): NameRange[] => (index % 2 ? [] : [[from, bounds[index + 1]]]));
  }

  /** Hides each part between slashes by itself, so that names in one folder still share a prefix. */
  private hide(name: string, thread: ThreadRef, key: EncryptionKey): string {
    const context = contextOf(thread, this.kind);
    const parts = name.split('/');
    let digest = '';
    // Each digest covers the one before it, so equal parts in different folders look unrelated.
    const hidden = parts.map((part, index) =>
      part === '' && index === parts.length - 1 ? '' : (digest = key.digest(`${digest}/${part}`, context)),
    );
    return tagOf(key) + hidden.join('/');
  }
}
