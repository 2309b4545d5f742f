import { inspect } from 'node:util';
import { HttpException } from '@nestjs/common';
import { safeError, type AguiRunError } from '../protocol/errors.js';
import { isRecord } from '../protocol/json.js';
import { failedRun } from './errors.js';

type Layer = Record<string, unknown>;

const OVERFLOW =
  /context[_ ](length|window|size|limit)|ContextOverflow|(prompt|input) is too long|input token count.*exceeds|maximum prompt length|request_too_large/i;
// OpenAI reports an empty account with status 429, and Gemini a spent daily quota, but waiting does not help.
const NO_CREDIT = /insufficient_quota|credit balance is too low|billing_(hard_limit|not_active)|quotaId\W+\w*PerDay/;
// An error in the middle of a stream has no status, only the provider's name for it.
const RATE_LIMIT = /\b(rate_limit_(error|exceeded)|RESOURCE_EXHAUSTED)\b/;
const OUTAGE =
  /\b(overloaded_error|server_is_overloaded|api_error|server_error|UNAVAILABLE|APIConnection(Timeout)?Error|Cannot connect to API)\b/;
const BLOCKED = /\b(invalid_prompt|content_filter|content_policy_violation|ResponsibleAIPolicyViolation)\b/;
const NO_ACCESS = /\b(authentication_error|permission_error|API_KEY_INVALID|API key not valid)\b/;
const BAD_REQUEST = /\b(invalid_request_error|INVALID_ARGUMENT)\b/;

/** Tells from what a framework threw how its model's provider failed. Anything else gives nothing. */
export function providerError(error: unknown): AguiRunError | undefined {
  if (safeError(error)) return undefined;
  const layers = layersOf(error);
  // The app's own exceptions have a status too.
  if (layers.some((layer) => layer instanceof HttpException)) return undefined;
  const status = layers.map(statusOf).find(Boolean) ?? 0;
  const text = layers.map(textOf).join('\n');

  if (NO_CREDIT.test(text) || NO_ACCESS.test(text) || (status >= 401 && status <= 403)) {
    return failedRun('provider_refused', error, { reason: 'account' });
  }
  if (status === 429 || RATE_LIMIT.test(text)) {
    const retryAfterMs = waitOf(layers, text);
    return failedRun('rate_limited', error, retryAfterMs === undefined ? undefined : { retryAfterMs });
  }
  if (status === 413 || OVERFLOW.test(text)) return failedRun('context_overflow', error);
  if (BLOCKED.test(text)) return failedRun('content_filtered', error);
  if (status >= 500 || status === 408) return failedRun('provider_unavailable', error);
  if (status >= 400 || BAD_REQUEST.test(text)) return failedRun('provider_refused', error);
  return OUTAGE.test(text) ? failedRun('provider_unavailable', error) : undefined;
}

/** The error and whatever it wraps, outermost first. */
function layersOf(error: unknown): Layer[] {
  const layers = new Set([error]);
  for (const layer of layers) {
    if (!isRecord(layer) || layers.size > 20) continue;
    for (const key of ['cause', 'lastError', 'error', 'data', 'response']) layers.add(layer[key]);
  }
  return [...layers].filter(isRecord);
}

function statusOf({ status, statusCode, code }: Layer): number | undefined {
  return [status, statusCode, code].map(Number).find((value) => value >= 400 && value < 600);
}

function textOf(layer: Layer): string {
  const { name, message, code, type, status, responseBody, details } = layer;
  // Gemini's body names its quota and its wait in `details`.
  const listed = Array.isArray(details) && inspect(details, { depth: 4 });
  return [layer.constructor?.name, name, message, code, type, status, responseBody, listed]
    .flatMap((field) => (typeof field === 'string' ? field.slice(0, 4000) : []))
    .join(' ');
}

function waitOf(layers: Layer[], text: string): number | undefined {
  const header = (name: string): string | undefined =>
    layers.map(({ headers, responseHeaders }) => headerOf(headers ?? responseHeaders, name)).find(Boolean);
  const after = header('retry-after');
  // Gemini gives the wait in its body, and an error in the middle of a stream has no headers.
  const [, amount, unit] = /(?:retryDelay\W+|(?:retry|try again) in )([\d.]+) ?(ms|s)/i.exec(text) ?? [];
  const wait = [
    Number(header('retry-after-ms')),
    Number(after) * 1000,
    Date.parse(after ?? '') - Date.now(),
    Number(amount) * (unit === 'ms' ? 1 : 1000),
  ].find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, Math.ceil(wait));
}

function headerOf(headers: unknown, name: string): string | undefined {
  if (!isRecord(headers)) return undefined;
  const value: unknown =
    typeof headers.get === 'function'
      ? headers.get(name)
      : Object.entries(headers).find(([key]) => key.toLowerCase() === name)?.[1];
  return typeof value === 'string' ? value : undefined;
}
