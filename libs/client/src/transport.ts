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

/** Calls a route, and throws an `AguiHttpError` unless the answer is the one asked for. */
export async function send(config: AguiClientConfig, call: RouteCall): Promise<Response> {
  const { path, method, query, body, accept, signal } = call;
  const { credentials, fetch = globalThis.fetch } = config;
  const headers = new Headers({ ...(await resolveHeaders(config.headers)), ...call.headers });
  if (accept) headers.set('accept', accept);
  if (body instanceof Blob) headers.set('content-type', body.type || 'application/octet-stream');
  else if (body !== undefined) headers.set('content-type', 'application/json');

  const url = routeUrl(config.url, path, query);
  const response = await fetch(url, {
    method,
    // A plain object, because wrappers around fetch tend to spread it.
    headers: Object.fromEntries(headers as unknown as Iterable<[string, string]>),
    body: body instanceof Blob ? body : JSON.stringify(body),
    credentials,
    signal,
  });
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
