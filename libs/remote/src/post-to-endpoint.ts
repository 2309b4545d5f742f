import http from 'node:http';
import https from 'node:https';
import { EventStreamReader } from './event-stream-reader.js';
import type { Exchange } from './exchange.js';
import type { RemoteEndpoint } from './options.js';
import { busyError, quote, remoteError } from './remote-error.js';

// A request is never retried, so a pooled socket must go before the server drops it: uvicorn does after 5 s.
const pool = { keepAlive: true, timeout: 1_500 };
const agents: Record<string, http.Agent> = { 'http:': new http.Agent(pool), 'https:': new https.Agent(pool) };

/** Resolves at the end of the response. Node's client follows no redirect, so the headers stay with `url`. */
export function postToEndpoint(endpoint: RemoteEndpoint, exchange: Exchange): Promise<void> {
  const { limits, signal } = exchange;
  const url = new URL(endpoint.url);
  // The query may hold a key.
  const name = url.origin + url.pathname;
  const body = JSON.stringify(exchange.input);
  const request = (url.protocol === 'https:' ? https : http).request(url, {
    method: 'POST',
    agent: agents[url.protocol],
    headers: { ...endpoint.headers, 'content-type': 'application/json', accept: 'text/event-stream' },
  });

  return new Promise((resolve, reject) => {
    let timer: NodeJS.Timeout | undefined;
    const fail = (error: unknown): void => {
      reject(error);
      request.destroy();
    };
    const abort = (): void => fail(signal.reason);
    const failAfter = (ms: number, detail: string): void => {
      clearTimeout(timer);
      timer = setTimeout(() => fail(remoteError('remote_timeout', `${name} ${detail} ${ms} ms.`)), ms).unref();
    };

    const read = (response: http.IncomingMessage): void => {
      const { statusCode = 0, headers } = response;
      if (statusCode < 200 || statusCode > 299) {
        const redirect = headers.location ? ', and redirects are not followed' : '';
        const detail = `${name} answered ${statusCode}${redirect}.`;
        return fail(busyError(statusCode, headers, detail) ?? remoteError('remote_refused', detail));
      }
      const reader = new EventStreamReader(exchange);
      failAfter(limits.idleTimeoutMs, 'was silent for');
      response.on('data', (chunk: Buffer) => {
        if (response.destroyed) return;
        timer?.refresh();
        try {
          reader.feed(chunk);
        } catch (error) {
          fail(error);
        }
      });
      response.on('close', () => {
        if (!response.complete) return reject(cutOff());
        if (reader.events) return resolve();
        reject(remoteError('remote_invalid', `${name} sent no event; its type is ${quote(headers['content-type'])}.`));
      });
    };
    const cutOff = (): Error => remoteError('remote_incomplete', `${name} broke off its response.`);

    let answered = false;
    failAfter(limits.connectTimeoutMs, 'sent no headers within');
    signal.addEventListener('abort', abort);
    request.on('response', (response) => {
      answered = true;
      read(response);
    });
    request.on('error', (error) => reject(answered ? cutOff() : remoteError('remote_unreachable', error)));
    request.on('close', () => {
      clearTimeout(timer);
      signal.removeEventListener('abort', abort);
      // Node closes a request without an error when the answer is a protocol upgrade.
      if (!answered) reject(remoteError('remote_unreachable', `${name} closed the connection.`));
    });
    request.end(body);
  });
}
