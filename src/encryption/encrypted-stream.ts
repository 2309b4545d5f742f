import { inPieces } from '../protocol/bytes.js';
import { decrypt, encrypt, NONCE_BYTES, TAG_BYTES } from './aes-gcm.js';
import { logged, UnreadableDataError } from './errors.js';

// A stream is encrypted in chunks, each with its own tag, so that a reader never hands on a byte that it has not checked.
// A chunk's nonce is its position, so chunks cannot change places. Only the last chunk is short, and it is there even
// if it is empty, so a stream cannot be cut short either. A key must encrypt only one stream.

/** Stored streams depend on it, so it must never change. */
export const CHUNK_BYTES = 64 * 2 ** 10;

function nonceAt(position: number): Buffer {
  const nonce = Buffer.alloc(NONCE_BYTES);
  nonce.writeUInt32BE(position, NONCE_BYTES - 4);
  return nonce;
}

export async function* encryptStream(key: Buffer, bytes: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
  let position = 0;
  let last: Uint8Array = new Uint8Array();
  for await (const chunk of inPieces(bytes, CHUNK_BYTES)) {
    if (chunk.length < CHUNK_BYTES) last = chunk;
    else yield* encrypt(key, nonceAt(position++), '', chunk);
  }
  yield Buffer.concat(encrypt(key, nonceAt(position), '', last));
}

/** `what` names the stream in an error. */
export async function* decryptStream(
  key: Buffer,
  bytes: AsyncIterable<Uint8Array>,
  what: string,
): AsyncIterable<Uint8Array> {
  let position = 0;
  for await (const encrypted of inPieces(bytes, CHUNK_BYTES + TAG_BYTES)) {
    const chunk = decrypt(key, nonceAt(position++), '', encrypted);
    if (!chunk) break;
    if (chunk.length) yield chunk;
    if (chunk.length < CHUNK_BYTES) return;
  }
  throw logged(new UnreadableDataError(what));
}
