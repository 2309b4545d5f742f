import { createCipheriv, createDecipheriv, randomBytes, type CipherKey } from 'node:crypto';

export const NONCE_BYTES = 12;
export const TAG_BYTES = 16;
const CIPHER = 'aes-256-gcm';
/** Asking for one nonce costs half as much as encrypting a short value. */
const NONCES_AT_ONCE = 128;

let unusedNonces = Buffer.alloc(0);

export function randomNonce(): Buffer {
  if (!unusedNonces.length) unusedNonces = randomBytes(NONCE_BYTES * NONCES_AT_ONCE);
  const nonce = unusedNonces.subarray(0, NONCE_BYTES);
  unusedNonces = unusedNonces.subarray(NONCE_BYTES);
  return nonce;
}

/** The ciphertext and its tag. The tag also covers `context`, which is not stored. */
export function encrypt(key: CipherKey, nonce: Buffer, context: string, plain: string | Uint8Array): Buffer[] {
  const cipher = createCipheriv(CIPHER, key, nonce).setAAD(Buffer.from(context));
  const encrypted = cipher.update(plain);
  cipher.final();
  return [encrypted, cipher.getAuthTag()];
}

/** Takes a ciphertext that ends with its tag. Undefined unless the tag is right. */
export function decrypt(key: CipherKey, nonce: Buffer, context: string, encrypted: Buffer): Buffer | undefined {
  try {
    const decipher = createDecipheriv(CIPHER, key, nonce, { authTagLength: TAG_BYTES });
    decipher.setAAD(Buffer.from(context)).setAuthTag(encrypted.subarray(-TAG_BYTES));
    const plain = decipher.update(encrypted.subarray(0, -TAG_BYTES));
    decipher.final();
    return plain;
  } catch {
    return undefined;
  }
}
