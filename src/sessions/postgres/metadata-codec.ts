import type { EncryptionKey } from '../../encryption/encryption-key.js';
import { digest } from '../../protocol/json.js';
import type { MetadataState } from '../../protocol/thread-metadata.js';
import type { ThreadMetadata } from '../../protocol/views.js';
import type { PayloadCodec } from '../payload-codec.js';
import type { ThreadOwner, ThreadRef } from '../stored.js';

type Pair = [key: string, value: ThreadMetadata[string]];

/**
 * A thread's metadata is one payload, and is found by a digest of each key with its value. The digests cover the
 * owner, so a search meets only that user's threads. With encryption they are keyed, so they confirm no guess.
 */
export class MetadataCodec {
  constructor(private readonly codec: PayloadCodec) {}

  encode(state: MetadataState, thread: ThreadRef): string | undefined {
    return Object.keys(state.metadata).length ? this.codec.encodeJson(state, thread, 'metadata') : undefined;
  }

  decode(stored: string | null, thread: ThreadRef): MetadataState {
    return stored === null ? { metadata: {} } : this.codec.decodeJson(stored, thread, 'metadata');
  }

  /** What a row with this metadata is indexed by, as a Postgres array. */
  digests({ metadata }: MetadataState, owner: ThreadOwner): string | undefined {
    const digests = Object.entries(metadata).map((pair) => digestOf(pair, owner, this.codec.keyring.current));
    return digests.length ? arrayOf(digests) : undefined;
  }

  /** Every digest that a row may have for the pair, since rows stay under their key until they are re-encrypted. */
  possibleDigests(pair: Pair, owner: ThreadOwner): string {
    const { keys } = this.codec.keyring;
    return arrayOf([undefined, ...keys].map((key) => digestOf(pair, owner, key)));
  }
}

/** By the value's text, since a query string has no types. */
function digestOf([name, value]: Pair, { tenant, userId }: ThreadOwner, key: EncryptionKey | undefined): string {
  const context = [tenant, userId, 'metadata', name];
  return key ? key.digest(String(value), context) : digest(JSON.stringify([...context, String(value)])).slice(0, 24);
}

function arrayOf(digests: string[]): string {
  return `{${digests.join()}}`;
}
