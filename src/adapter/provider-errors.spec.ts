import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { createAnthropic } from '@ai-sdk/anthropic';
import { ServiceUnavailableException } from '@nestjs/common';
import { generateText } from 'ai';
import OpenAI from 'openai';
import { safeError } from '../protocol/errors.js';
import { adapterError } from './errors.js';
import { providerError } from './provider-errors.js';

let reply: { status: number; error: object; headers?: Record<string, string> };
const server = createServer((_request, response) => {
  response.writeHead(reply.status, { 'content-type': 'application/json', ...reply.headers });
  response.end(JSON.stringify({ type: 'error', error: reply.error }));
});
const baseURL = () => `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
beforeAll(() => new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve)));
afterAll(() => void server.close());

const clients = {
  openai: () =>
    new OpenAI({ baseURL: baseURL(), apiKey: 'none', maxRetries: 0 }).responses.create({ model: 'm', input: 'Hi' }),
  'the AI SDK': () =>
    generateText({
      model: createAnthropic({ baseURL: baseURL(), apiKey: 'none' })('claude-sonnet-4-5'),
      prompt: 'Hi',
      maxRetries: 0,
    }),
};

describe.each(Object.entries(clients))('an error of %s', (_name, request) => {
  test.each([
    ['context_overflow', 400, 'invalid_request_error', 'prompt is too long: 210000 tokens > 200000 maximum'],
    ['context_overflow', 400, 'invalid_request_error', "This model's maximum context length is 8192 tokens."],
    ['provider_refused', 429, 'insufficient_quota', 'You exceeded your current quota.'],
    ['provider_refused', 401, 'authentication_error', 'The key sk-secret is wrong.'],
    ['provider_unavailable', 529, 'overloaded_error', 'Overloaded'],
    ['rate_limited', 429, 'tokens', 'Slow down.'],
  ])('is %s for %d %s', async (code, status, type, message) => {
    reply = { status, error: { type, message } };
    const cause = await request().catch((error: unknown) => error);
    const classified = safeError(providerError(new Error('The framework failed.', { cause })));
    const metadata = code === 'provider_refused' ? { reason: 'account' } : undefined;
    expect(classified).toEqual({ code, message: expect.not.stringContaining(message), metadata });
  });

  test.each([
    [{ 'Retry-After': '7' }, 'Slow down.', 7000],
    [{ 'retry-after': '7', 'retry-after-ms': '6500' }, 'Slow down.', 6500],
    [{ 'retry-after': 'Wed, 21 Oct 2015 07:28:00 GMT' }, 'Slow down.', 0],
    [{}, 'Please try again in 1.5s.', 1500],
  ])('carries the wait in %j and "%s"', async (headers, message, retryAfterMs) => {
    reply = { status: 429, error: { type: 'rate_limit_error', message }, headers };
    const error = await request().catch((thrown: unknown) => thrown);
    expect(providerError(error)?.metadata).toEqual({ retryAfterMs });
  });
});

test('an error in the middle of a stream is known by its name', () => {
  expect(providerError({ type: 'overloaded_error', message: 'Overloaded' })?.code).toBe('provider_unavailable');
});

test.each([
  new TypeError('x is not a function'),
  new ServiceUnavailableException(),
  adapterError('guardrail', { status: 400 }),
  'text',
  undefined,
])('%s is no error of a provider', (error) => {
  expect(providerError(error)).toBeUndefined();
});
