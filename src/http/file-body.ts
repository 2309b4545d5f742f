import { createParamDecorator, type ExecutionContext } from '@nestjs/common';
import { refusal } from '../protocol/errors.js';
import type { AguiFile } from '../threads/attachments.service.js';
import { restoreContentType } from './body-gate.js';
import { markReadsBody } from './own-routes.js';
import { refuseEncodedBody, type PlatformRequest } from './raw-request.js';

/** Hands the request's body to `use` as a file. A function, so that the app's global pipes leave it alone. */
export type ReadFile = <T>(use: (file: AguiFile) => Promise<T>) => Promise<T>;

async function* bodyOf(request: PlatformRequest, raw: PlatformRequest): AsyncIterable<Uint8Array> {
  // A serverless host, or a parser of the app's that takes every content type, has read the body already.
  if (raw.readableEnded) {
    const body = request.body ?? raw.body;
    if (Buffer.isBuffer(body)) return yield body;
    throw refusal('unsupported_media_type', 'body: the app has parsed it already, so it cannot be stored as a file.');
  }
  try {
    yield* raw.iterator({ destroyOnReturn: false });
  } catch {
    throw refusal('invalid_input', 'body: it did not arrive whole.');
  }
}

const FileReader = createParamDecorator((_: unknown, context: ExecutionContext): ReadFile => {
  const request = context.getArgByIndex<PlatformRequest>(0);
  const raw = request.raw ?? request;
  return async (use) => {
    restoreContentType(raw);
    const { 'content-type': mimeType = '', 'content-length': size } = raw.headers;
    try {
      refuseEncodedBody(raw);
      return await use({ mimeType, size: Number(size ?? 0), bytes: bodyOf(request, raw) });
    } finally {
      // Discards the rest, so that a client which is still sending gets to read a refusal.
      raw.resume();
    }
  };
});

export function FileBody(): ParameterDecorator {
  return (target, key, index) => {
    markReadsBody(target, key!);
    FileReader()(target, key, index);
  };
}
