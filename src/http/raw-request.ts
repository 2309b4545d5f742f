import type { IncomingMessage } from 'node:http';
import { refusal } from '../protocol/errors.js';

/** An Express request, or a Fastify one with its `raw` form. */
export type PlatformRequest = IncomingMessage & { raw?: IncomingMessage; body?: unknown };

export function refuseEncodedBody({ headers }: IncomingMessage): void {
  if ((headers['content-encoding'] ?? 'identity').toLowerCase() !== 'identity')
    throw refusal('unsupported_media_type', 'Send the body without a Content-Encoding.');
}
