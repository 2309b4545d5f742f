import type { IncomingMessage } from 'node:http';
import { MIMEType } from 'node:util';
import { createParamDecorator, Injectable, type ExecutionContext, type PipeTransform } from '@nestjs/common';
import { ownerOfRequest } from '../auth/agui.guard.js';
import { AguiSettings } from '../config/options.js';
import { MemoryBudget, type MemoryAccount } from '../memory/memory-budget.js';
import { refusal } from '../protocol/errors.js';
import { parseBoundedJson } from '../protocol/json-limits.js';
import { withBodyBytes } from './body-bytes.js';
import { restoreContentType } from './body-gate.js';
import { parseJsonBytes } from './json-bytes.js';
import { markReadsBody } from './own-routes.js';
import type { PlatformRequest } from './raw-request.js';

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
    const { limits } = this.settings;
    const parse = (body: unknown): unknown => {
      if (typeof body !== 'string' && !Buffer.isBuffer(body)) return body;
      if (!body.length) return undefined;
      return typeof body === 'string' ? parseBoundedJson(body, limits) : parseJsonBytes(body, charset, limits);
    };
    // A serverless host, or a parser of the app's that takes every content type, has read the body already.
    if (raw.readableEnded) return parse(request.body ?? (raw as PlatformRequest).body);
    return withBodyBytes(raw, limits.bodyBytes, memory, parse);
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
