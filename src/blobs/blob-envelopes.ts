import { randomBytes } from 'node:crypto';
import { KEY_BYTES } from '../config/encryption-options.js';
import type { Context } from '../encryption/encryption-key.js';
import type { Keyring } from '../encryption/keyring.js';
import type { BlobContent } from '../sessions/blob.catalog.js';
import { decryptTagged, tagOf } from '../sessions/payload-codec.js';
import type { ThreadOwner } from '../sessions/stored.js';

/** What no table may show of an encrypted blob. */
export interface BlobSecrets {
  /** The blob's own key, which encrypts its bytes. */
  key?: Buffer;
  digest: string;
}

const contextOf = ({ tenant, userId }: ThreadOwner, ...rest: string[]): Context => [tenant, userId, 'blob', ...rest];

/**
 * Each blob has a random key of its own. That key is kept in an envelope, which the app's key encrypts for the blob's
 * owner. A rotation therefore rewrites envelopes, and need not read a bucket.
 */
export class BlobEnvelopes {
  constructor(private readonly keyring: Keyring) {}

  /** Undefined if new blobs are stored plain. */
  newKey(): Buffer | undefined {
    return this.keyring.current && randomBytes(KEY_BYTES);
  }

  /** The digest as the catalog holds it. */
  storedDigest(owner: ThreadOwner, digest: string): string {
    const { current } = this.keyring;
    return current ? tagOf(current) + current.digest(digest, contextOf(owner)) : digest;
  }

  close(owner: ThreadOwner, id: string, { key, digest }: BlobSecrets): BlobContent {
    const { current } = this.keyring;
    const secrets = JSON.stringify([key?.toString('base64'), digest]);
    return {
      digest: this.storedDigest(owner, digest),
      envelope: current && tagOf(current) + current.encrypt(secrets, contextOf(owner, id)),
    };
  }

  open(owner: ThreadOwner, id: string, envelope: string): Required<BlobSecrets> {
    const secrets = decryptTagged(this.keyring, envelope, contextOf(owner, id), `blob ${id}`);
    const [key, digest] = JSON.parse(secrets) as string[];
    return { key: Buffer.from(key, 'base64'), digest };
  }
}
