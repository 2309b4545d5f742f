import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ModelMessage, ModelReply, ModelRequest, ModelScript, PlannedReply, WireFormat } from './model.js';
import { openAiChat } from './openai-chat.js';
import { openAiResponses } from './openai-responses.js';
import { planReply } from './plan.js';
import { Strictness } from './strictness.js';

export interface MockProviderOptions {
  /** Served beside OpenAI's two formats. */
  formats?: WireFormat[];
  /** `false` keeps `requests` empty, for a provider that lives long. */
  record?: boolean;
}

/** A scripted model behind a real HTTP server on loopback. It refuses the histories that real providers refuse. */
export class MockProvider {
  readonly requests: ModelRequest[] = [];
  private readonly strictness = new Strictness();
  private readonly server = createServer((incoming, response) => {
    this.answer(incoming, response).catch((error: unknown) => sendError(response, 400, messageOf(error)));
  });

  private constructor(
    /** May be replaced between requests. */
    public script: ModelScript,
    private readonly options: MockProviderOptions,
  ) {}

  static async start(script: ModelScript, options: MockProviderOptions = {}): Promise<MockProvider> {
    const provider = new MockProvider(script, options);
    await once(provider.server.listen(0, '127.0.0.1'), 'listening');
    return provider;
  }

  get origin(): string {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  /** The base URL for an OpenAI client. */
  get url(): string {
    return `${this.origin}/v1`;
  }

  async close(): Promise<void> {
    const closed = once(this.server.close(), 'close');
    this.server.closeAllConnections();
    await closed;
  }

  private async answer(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = new URL(incoming.url ?? '/', this.origin);
    const format = [...(this.options.formats ?? []), openAiResponses, openAiChat].find((each) => each.matches(url));
    if (!format) return sendError(response, 404, `No wire format serves ${url.pathname}.`);

    const request = blankRequest(format, incoming, await json(incoming));
    if (this.options.record !== false) this.requests.push(request);
    response.on('close', () => (request.aborted = !response.writableEnded));
    try {
      const prompt = format.parse(request.body, url);
      Object.assign(request, prompt, currentTurn(prompt.messages));
      this.strictness.check(prompt, format.signatures);
    } catch (error) {
      request.refusal = messageOf(error);
      throw error;
    }

    const scripted = await this.script(request);
    const reply = typeof scripted === 'string' ? { text: scripted } : scripted;
    if (reply.error) return sendError(response, reply.error.status, reply.error.message);
    const planned = planReply(reply, request.model);
    this.strictness.remember(planned);
    if (request.stream) await stream(response, format, planned, reply);
    else if (!reply.end) sendJson(response, 200, format.whole(planned));
    if (reply.end === 'cut') response.socket?.end();
  }
}

async function stream(
  response: ServerResponse,
  format: WireFormat,
  planned: PlannedReply,
  reply: ModelReply,
): Promise<void> {
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const frame of format.content(planned)) {
    if (reply.delayMs) await sleep(reply.delayMs);
    if (response.destroyed) return;
    response.write(frame);
  }
  if (!reply.end) response.end([...format.ending(planned)].join(''));
}

function blankRequest({ name }: WireFormat, { headers }: IncomingMessage, body: unknown): ModelRequest {
  const prompt = { model: '', stream: false, instructions: '', messages: [], tools: [] };
  return { format: name, headers, body, aborted: false, ...prompt, ...currentTurn([]) };
}

function currentTurn(messages: ModelMessage[]): Pick<ModelRequest, 'text' | 'results'> {
  const turn = messages.slice(
    Math.max(
      0,
      messages.findLastIndex(({ role }) => role === 'user'),
    ),
  );
  const calls = turn.flatMap((message) => (message.role === 'assistant' ? message.calls : []));
  const results = turn
    .filter((message) => message.role === 'tool')
    .map(({ callId, text }) => ({ callId, text, name: calls.find(({ id }) => id === callId)?.name ?? '' }));
  return { text: turn[0]?.role === 'user' ? turn[0].text : '', results };
}

const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

function sendError(response: ServerResponse, status: number, message: string): void {
  if (response.headersSent) response.destroy();
  else sendJson(response, status, { error: { message, type: 'mock_provider_error', code: status } });
}

function sendJson(response: ServerResponse, status: number, body: unknown): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}
