import type { IncomingMessage } from 'node:http';
import { Readable } from 'node:stream';
import { MIMEType } from 'node:util';
import { createParamDecorator, Injectable, type ExecutionContext, type PipeTransform } from '@nestjs/common';
import readRawBody from 'raw-body';
import { ownerOfRequest } from '../auth/agui.guard.js';
import { AguiSettings } from '../config/options.js';
import { MemoryBudget, SMALL_BYTES, type MemoryAccount } from '../memory/memory-budget.js';
import { AguiException, refusal } from '../protocol/errors.js';
import { parseBoundedJson } from '../protocol/json-limits.js';
import { restoreContentType } from './body-gate.js';
import { markReadsBody } from './own-routes.js';
import { refuseEncodedBody, type PlatformRequest } from './raw-request.js';

const UTF8 = new TextDecoder('utf-8', { fatal: true });

@Injectable()
class JsonBodyPipe implements PipeTransform<() => PlatformRequest> {
  constructor(
    private readonly settings: AguiSettings,
    private readonly budget: MemoryBudget,
  ) {}

  async transform(getRequest: () => PlatformRequest): Promise<unknown> {
    const request = getRequest();
    const memory = this.budget.open(ownerOfRequest(request));
    // What keeps the parsed value, such as a run, counts it from there on.
    return this.parse(request, memory).finally(() => memory.release());
  }

  private async parse(request: PlatformRequest, memory: MemoryAccount): Promise<unknown> {
    const raw = request.raw ?? request;
    restoreContentType(raw);
    const charset = jsonCharset(raw);
    // A serverless host, or a parser of the app's that takes every content type, has read the body already.
    const body = raw.readableEnded ? (request.body ?? (raw as PlatformRequest).body) : await this.read(raw, memory);
    if (typeof body !== 'string' && !Buffer.isBuffer(body)) return body;
    if (!body.length) return undefined;
    return parseBoundedJson(typeof body === 'string' ? body : decode(body, charset), this.settings.limits);
  }

  private async read(request: IncomingMessage, memory: MemoryAccount): Promise<Buffer> {
    refuseEncodedBody(request);
    const limit = this.settings.limits.bodyBytes;
    const length = request.headers['content-length'];
    let source: Readable = request;
    try {
      if (Number(length) >= SMALL_BYTES && Number(length) <= limit) await memory.reserve(Number(length));
      if (length === undefined) source = Readable.from(reservingOnceLarge(request, memory, limit));
      return await readRawBody(source, { limit, length });
    } catch (error) {
      // Discards the rest, so that a client which is still sending gets to read the answer.
      source.resume();
      if (error instanceof AguiException) throw error;
      const tooLarge = (error as { status?: number }).status === 413;
      throw tooLarge
        ? refusal('limit_exceeded', `body: larger than limits.bodyBytes (${limit}).`)
        : refusal('invalid_json', 'body: it did not arrive whole.');
    }
  }
}

/** A body of unknown length that turns out not to be small may be as large as the limit. */
async function* reservingOnceLarge(request: Readable, memory: MemoryAccount, limit: number): AsyncIterable<Buffer> {
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    if (size < SMALL_BYTES && size + chunk.length >= SMALL_BYTES) await memory.reserve(limit);
    size += chunk.length;
    yield chunk;
  }
}

/** Insisting on JSON also keeps a page on another site from posting with the user's cookies unasked. */
function jsonCharset({ headers }: IncomingMessage): string {
  const type = headers['content-type'] ?? '';
  if (!/^application\/([\w.-]+\+)?json\s*(;|$)/i.test(type)) {
    throw refusal('unsupported_media_type', 'Send the body with "Content-Type: application/json".');
  }
  return (type.includes(';') && new MIMEType(type).params.get('charset')) || 'utf-8';
}

function decode(bytes: Buffer, charset: string): string {
  try {
    return (charset === 'utf-8' ? UTF8 : new TextDecoder(charset, { fatal: true })).decode(bytes);
  } catch {
    throw refusal(
      'invalid_json',
      'body: not valid text in its charset, which is UTF-8 unless Content-Type names another.',
    );
  }
}

// A function, so that the app's global pipes find nothing in it to validate or rewrite.
const RequestGetter = createParamDecorator(
  (_: unknown, context: ExecutionContext) => () => context.getArgByIndex<PlatformRequest>(0),
);

/** The request's JSON body, read after the guards and under the module's limits. `undefined` if it is empty. */
export function JsonBody(): ParameterDecorator {
  return (target, key, index) => {
    markReadsBody(target, key!);
    RequestGetter(JsonBodyPipe)(target, key, index);
  };
}
