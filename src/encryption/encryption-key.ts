import {
  createCipheriv,
  createDecipheriv,
  createHmac,
  createSecretKey,
  randomBytes,
  type KeyObject,
} from 'node:crypto';

export const NONCE_BYTES = 12;
export const TAG_BYTES = 16;
const CIPHER = 'aes-256-gcm';

/** Says whose data a key is for, and where it is stored. */
export type KeyContext = readonly string[];

/**
 * One of the app's keys. It encrypts nothing itself: each context gets a key of its own, derived with HMAC-SHA-256.
 * So a value opens only in its context, and no key comes near the 2^32 values that random nonces allow.
 */
export class EncryptionKey {
  /** The id and a fingerprint. Stored with each value, it tells a wrong key from a damaged value. */
  readonly label: string;
  private readonly secret: KeyObject;

  constructor(
    readonly id: string,
    base64: string,
  ) {
    this.secret = createSecretKey(base64, 'base64');
    this.label = `${id}.${this.derive('fingerprint', []).toString('base64url', 0, 6)}`;
  }

  derive(purpose: string, context: KeyContext): Buffer {
    // As JSON, so that no two lists read the same.
    return createHmac('sha256', this.secret)
      .update(JSON.stringify([purpose, context]))
      .digest();
  }

  /** A digest that nobody can compute without the key. */
  digest(text: string, context: KeyContext): string {
    return this.derive('digest', [...context, text]).toString('base64url', 0, 18);
  }

  /** The nonce, the ciphertext and the tag, in base64. */
  encrypt(text: string, context: KeyContext): string {
    const nonce = randomBytes(NONCE_BYTES);
    return Buffer.concat([nonce, ...seal(this.derive('value', context), nonce, text)]).toString('base64');
  }

  /** Undefined if the value was changed, or was encrypted in another context. */
  decrypt(base64: string, context: KeyContext): string | undefined {
    const bytes = Buffer.from(base64, 'base64');
    return open(this.derive('value', context), bytes.subarray(0, NONCE_BYTES), bytes.subarray(NONCE_BYTES))?.toString();
  }
}

/** The ciphertext and its tag. */
export function seal(key: Buffer, nonce: Buffer, plain: string | Uint8Array): Buffer[] {
  const cipher = createCipheriv(CIPHER, key, nonce);
  return [cipher.update(plain), cipher.final(), cipher.getAuthTag()];
}

/** Takes a ciphertext that ends with its tag. Undefined unless the tag is right. */
export function open(key: Buffer, nonce: Buffer, sealed: Buffer): Buffer | undefined {
  try {
    const decipher = createDecipheriv(CIPHER, key, nonce, { authTagLength: TAG_BYTES });
    decipher.setAuthTag(sealed.subarray(-TAG_BYTES));
    const plain = decipher.update(sealed.subarray(0, -TAG_BYTES));
    decipher.final();
    return plain;
  } catch {
    return undefined;
  }
}
