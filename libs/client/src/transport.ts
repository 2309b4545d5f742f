import type { HttpAgentFetchFn } from '@ag-ui/client';
import { AguiHttpError } from './http-error.js';

/** A function is called before every request, so it can refresh a token. */
export type AguiHeaders = Record<string, string> | (() => Record<string, string> | Promise<Record<string, string>>);

export interface AguiClientConfig {
  /** Where the module's routes start, such as `/agui` or `https://api.example.com/v1/agui`. */
  url: string;
  headers?: AguiHeaders;
  /** `include` sends cookies to another origin. */
  credentials?: RequestCredentials;
  fetch?: HttpAgentFetchFn;
  /** How long a request may wait for the start of its answer, unless it is a stream or an upload. Default 30,000. */
  timeoutMs?: number;
}

export interface RouteCall {
  /** Relative to the module's routes. Build it with `route`. */
  path: string;
  method?: 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  query?: object;
  /** A `Blob` is sent as it is, and anything else as JSON. */
  body?: unknown;
  /** The media type that the answer must have. */
  accept?: string;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

/** A template tag that keeps each id inside its own path segment. */
export function route(parts: TemplateStringsArray, ...ids: (string | number)[]): string {
  const segments = ids.map((id) => {
    // URLs resolve these away even when they are escaped.
    if (/^\.{0,2}$/.test(String(id))) throw new RangeError(`"${id}" cannot be used as an id in a URL.`);
    return encodeURIComponent(id);
  });
  return String.raw(parts, ...segments);
}

export function routeUrl(base: string, path: string, query: object = {}): string {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => (value ?? null) !== null)).toString();
  return `${base.replace(/\/$/, '')}/${path}${search && `?${search}`}`;
}

async function resolveHeaders(headers: AguiHeaders = {}): Promise<Record<string, string>> {
  return typeof headers === 'function' ? headers() : headers;
}

/** Of two names that differ only in case, the later one counts. */
function headersOf(values: Record<string, string>): Headers {
  const headers = new Headers();
  for (const [name, value] of Object.entries(values)) {
    try {
      headers.set(name, value);
    } catch {
      // The platform's own error would show the value, which is often a token.
      throw new SyntaxError(`The ${name} header has a character that HTTP does not allow.`);
    }
  }
  return headers;
}

/** Calls a route, and throws an `AguiHttpError` unless the answer is the one asked for. */
export async function send(config: AguiClientConfig, call: RouteCall): Promise<Response> {
  const { path, method, query, body, accept, signal } = call;
  const { credentials, fetch = globalThis.fetch, timeoutMs = 30_000 } = config;
  const headers = headersOf({ ...(await resolveHeaders(config.headers)), ...call.headers });
  if (accept) headers.set('accept', accept);
  if (body instanceof Blob) headers.set('content-type', body.type || 'application/octet-stream');
  else if (body !== undefined) headers.set('content-type', 'application/json');

  const url = routeUrl(config.url, path, query);
  const hang = new AbortController();
  const giveUp = (): void => hang.abort(new DOMException('The server did not answer in time.', 'TimeoutError'));
  // A stream has its own limits, and an upload takes as long as its size needs.
  const timer = signal || body instanceof Blob ? undefined : setTimeout(giveUp, timeoutMs);
  const response = await fetch(url, {
    method,
    // A plain object, because wrappers around fetch tend to spread it.
    headers: Object.fromEntries(headers as unknown as Iterable<[string, string]>),
    body: body instanceof Blob ? body : JSON.stringify(body),
    credentials,
    signal: signal ?? hang.signal,
  }).finally(() => clearTimeout(timer));
  if (!response.ok) throw await AguiHttpError.from(response);

  const type = response.headers.get('content-type');
  if (accept && !type?.startsWith(accept)) {
    await response.body?.cancel();
    throw new AguiHttpError(
      `${url} answered with ${type} instead of ${accept}. Check the url option.`,
      response.status,
    );
  }
  return response;
}
