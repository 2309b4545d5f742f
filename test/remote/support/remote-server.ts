import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type RequestListener, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import type { RunAgentInput } from '@ag-ui/core';

export interface RemoteRequest {
  input: RunAgentInput;
  headers: IncomingHttpHeaders;
  closed: Promise<unknown>;
}

/** Returns the events of a complete response, or nothing if it wrote the response itself. */
export type RemoteScript = (response: ServerResponse, input: RunAgentInput) => unknown;

export async function listen(handler: RequestListener) {
  const server = createServer(handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}

/** A scripted AG-UI endpoint on loopback. */
export async function startRemote(script: RemoteScript = () => []) {
  const server = await listen(async (request, response) => {
    const closed = once(response, 'close');
    const input = (await json(request)) as RunAgentInput;
    remote.requests.push({ input, headers: request.headers, closed });
    response.setHeader('content-type', 'text/event-stream');
    const events = await remote.script(response, input);
    if (Array.isArray(events)) response.end(sse(events));
  });
  const remote = { ...server, script, requests: [] as RemoteRequest[] };
  return remote;
}

export type RemoteServer = Awaited<ReturnType<typeof startRemote>>;

export const sse = (events: unknown[]) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('');

export const started = { type: 'RUN_STARTED', threadId: 'theirs', runId: 'theirs' };
export const finished = (fields = {}) => ({ ...started, type: 'RUN_FINISHED', ...fields });
export const whole = (...events: unknown[]) => [started, ...events.flat(), finished()];

export const text = (delta: string, messageId: string = crypto.randomUUID(), role = 'assistant') => [
  { type: 'TEXT_MESSAGE_START', messageId, role },
  { type: 'TEXT_MESSAGE_CONTENT', messageId, delta },
  { type: 'TEXT_MESSAGE_END', messageId },
];

export const call = (toolCallId: string, toolCallName: string, args: unknown) => [
  { type: 'TOOL_CALL_START', toolCallId, toolCallName },
  { type: 'TOOL_CALL_ARGS', toolCallId, delta: JSON.stringify(args) },
  { type: 'TOOL_CALL_END', toolCallId },
];
