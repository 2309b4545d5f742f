import type { IncomingMessage } from 'node:http';
import readRawBody from 'raw-body';
import { SMALL_BYTES, type MemoryAccount } from '../memory/memory-budget.js';
import { refusal } from '../protocol/errors.js';
import { refuseEncodedBody } from './raw-request.js';

/** Reads a body under the limit and the memory budget. The bytes are valid only until `use` returns. */
export async function withBodyBytes<T>(
  request: IncomingMessage,
  limit: number,
  memory: MemoryAccount,
  use: (bytes: Buffer) => T,
): Promise<T> {
  refuseEncodedBody(request);
  const length = Number(request.headers['content-length']);
  // A large body grows in place and is freed at once. Left as garbage, it would set off a full collection.
  let large: ArrayBuffer | undefined;
  try {
    if (length > limit) throw tooLarge(limit);
    if (length < SMALL_BYTES) return use(await readRawBody(request, { length }).catch(refuseIncomplete));
    const waiting: Buffer[] = [];
    let size = 0;
    for await (const chunk of chunksOf(request)) {
      waiting.push(chunk);
      if ((size += chunk.length) > limit) throw tooLarge(limit);
      if (!large && (length || size >= SMALL_BYTES)) {
        // A body of unknown length that turns out not to be small may be as large as the limit.
        await memory.reserve(length || limit);
        large = new ArrayBuffer(0, { maxByteLength: limit });
      }
      if (large) for (const each of waiting.splice(0)) append(large, each);
    }
    return use(large ? Buffer.from(large, 0, size) : Buffer.concat(waiting));
  } finally {
    large?.resize(0);
    // Discards the rest, so that a client which is still sending gets to read a refusal.
    request.resume();
  }
}

function append(buffer: ArrayBuffer, chunk: Buffer): void {
  const at = buffer.byteLength;
  buffer.resize(at + chunk.length);
  new Uint8Array(buffer).set(chunk, at);
}

async function* chunksOf(request: IncomingMessage): AsyncIterable<Buffer> {
  try {
    yield* request.iterator({ destroyOnReturn: false });
  } catch {
    refuseIncomplete();
  }
}

function refuseIncomplete(): never {
  throw refusal('invalid_json', 'body: it did not arrive whole.');
}

function tooLarge(limit: number): Error {
  return refusal('limit_exceeded', `body: larger than limits.bodyBytes (${limit}).`);
}
