import { createHmac, createSecretKey, randomBytes, type KeyObject } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { decrypt, encrypt, NONCE_BYTES, randomNonce } from './aes-gcm.js';

/** In base64. */
const SALT_LENGTH = 12;
/** Random nonces are safe for 2^32 values under one key. */
const VALUES_PER_SALT = 2 ** 20;

/** Says whose data something is, and where it is stored. */
export type Context = readonly string[];

function randomSalt(): string {
  return randomBytes(SALT_LENGTH * 0.75).toString('base64');
}

/**
 * One of the app's keys. It encrypts nothing itself. Keys are derived from it with HMAC-SHA-256 and a random salt,
 * and the salt changes long before two random nonces could meet.
 */
export class EncryptionKey {
  /** The id and a fingerprint. Stored with each value, it tells a wrong key from a damaged value. */
  readonly label: string;
  private readonly secret: KeyObject;
  private readonly bySalt = new LRUCache<string, KeyObject>({
    max: 1000,
    memoMethod: (salt) => createSecretKey(this.hmac('value', [salt])),
  });
  private salt = '';
  private encrypted = 0;

  constructor(
    readonly id: string,
    base64: string,
  ) {
    this.secret = createSecretKey(base64, 'base64');
    this.label = `${id}.${this.hmac('fingerprint', []).toString('base64url', 0, 6)}`;
  }

  /** A digest that nobody can compute without the key. */
  digest(text: string, context: Context): string {
    return this.hmac('digest', [...context, text]).toString('base64url', 0, 18);
  }

  /** The salt, the nonce, the ciphertext and the tag, in base64. */
  encrypt(text: string, context: Context): string {
    if (this.encrypted++ % VALUES_PER_SALT === 0) this.salt = randomSalt();
    const nonce = randomNonce();
    const parts = encrypt(this.bySalt.memo(this.salt), nonce, JSON.stringify(context), text);
    return this.salt + Buffer.concat([nonce, ...parts]).toString('base64');
  }

  /** Undefined if the value was changed, or was encrypted in another context. */
  decrypt(base64: string, context: Context): string | undefined {
    const key = this.bySalt.memo(base64.slice(0, SALT_LENGTH));
    const bytes = Buffer.from(base64.slice(SALT_LENGTH), 'base64');
    const nonce = bytes.subarray(0, NONCE_BYTES);
    return decrypt(key, nonce, JSON.stringify(context), bytes.subarray(NONCE_BYTES))?.toString();
  }

  private hmac(purpose: string, context: Context): Buffer {
    // As JSON, so that no two lists read the same.
    return createHmac('sha256', this.secret)
      .update(JSON.stringify([purpose, context]))
      .digest();
  }
}
