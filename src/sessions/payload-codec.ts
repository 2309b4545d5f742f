import type { EncryptionKey, Context } from '../encryption/encryption-key.js';
import { logged, UnreadableDataError } from '../encryption/errors.js';
import { Keyring } from '../encryption/keyring.js';
import { joinCompactly, splitEvents } from './event-lines.js';
import type { ThreadRef } from './stored.js';

/** Starts a tag, which says how the rest is encoded. JSON never starts with it. */
const MARK = '\x01';
const QUOTED = `${MARK}json:`;
/** Starts all that is encrypted. The key's label and a colon follow. */
export const ENCRYPTED = `${MARK}aes:`;

/** No encoded payload holds this character, so a store can join payloads with it. */
export const PAYLOAD_SEPARATOR = '\x1e';

/** What a payload is. The name is part of what is authenticated, so none may ever change. */
export type PayloadKind =
  | 'title'
  | 'metadata'
  | 'input'
  | 'output'
  | 'native'
  | 'closing'
  | 'events'
  | 'request'
  | 'answer'
  | 'state'
  | 'record'
  | 'command'
  | 'checkpoint'
  | 'schedule';

export function tagOf(key: EncryptionKey): string {
  return `${ENCRYPTED}${key.label}:`;
}

/** Takes a value that starts with the tag of its key. `what` names it in an error. */
export function decryptTagged(keyring: Keyring, stored: string, context: Context, what: string): string {
  const end = stored.indexOf(':', ENCRYPTED.length);
  const plain = keyring.get(stored.slice(ENCRYPTED.length, end)).decrypt(stored.slice(end + 1), context);
  if (plain === undefined) throw logged(new UnreadableDataError(what));
  return plain;
}

export function contextOf({ owner, threadPk }: ThreadRef, kind: PayloadKind): Context {
  return [owner.tenant, owner.userId, threadPk, kind];
}

function isStorable(text: string): boolean {
  return (
    text !== '' && text[0] !== MARK && !text.includes('\0') && !text.includes(PAYLOAD_SEPARATOR) && text.isWellFormed()
  );
}

/**
 * Every payload passes through here on its way to and from a table. The encoded text is never empty, and holds
 * nothing that Postgres refuses or changes. Without a current key, nearly all text is stored as it is. With one, it
 * is encrypted, and decodes only for the same owner, thread and kind.
 */
export class PayloadCodec {
  constructor(readonly keyring: Keyring = new Keyring()) {}

  encode(text: string, thread: ThreadRef, kind: PayloadKind): string;
  encode(text: string | undefined, thread: ThreadRef, kind: PayloadKind): string | undefined;
  encode(text: string | undefined, thread: ThreadRef, kind: PayloadKind): string | undefined {
    if (text === undefined) return undefined;
    const plain = isStorable(text) ? text : QUOTED + JSON.stringify(text);
    const key = this.keyring.current;
    return key ? tagOf(key) + key.encrypt(plain, contextOf(thread, kind)) : plain;
  }

  decode(stored: string, thread: ThreadRef, kind: PayloadKind): string;
  decode(stored: string | null, thread: ThreadRef, kind: PayloadKind): string | undefined;
  decode(stored: string | null, thread: ThreadRef, kind: PayloadKind): string | undefined {
    if (stored?.[0] !== MARK) return stored ?? undefined;
    if (stored.startsWith(QUOTED)) return JSON.parse(stored.slice(QUOTED.length)) as string;
    if (stored.startsWith(ENCRYPTED)) {
      const what = `${kind} of the thread ${thread.threadPk}`;
      return this.decode(decryptTagged(this.keyring, stored, contextOf(thread, kind), what), thread, kind);
    }
    const tag = /^.([\w-]{0,32})/.exec(stored)![1];
    throw new Error(`A stored payload has the unknown encoding "${tag}". A newer nestjs-agui may have written it.`);
  }

  encodeJson(value: unknown, thread: ThreadRef, kind: PayloadKind): string {
    return this.encode(JSON.stringify(value), thread, kind);
  }

  decodeJson<T>(stored: string, thread: ThreadRef, kind: PayloadKind): T {
    return JSON.parse(this.decode(stored, thread, kind)) as T;
  }

  encodeEvents(events: string[], thread: ThreadRef): string {
    return this.encode(this.keyring.current ? joinCompactly(events) : events.join('\n'), thread, 'events');
  }

  decodeEvents(stored: string, thread: ThreadRef): string[] {
    return splitEvents(this.decode(stored, thread, 'events'));
  }
}
