import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { anthropic } from './anthropic/format.js';
import { gemini } from './gemini/format.js';
import type {
  ModelMessage,
  ModelPrompt,
  ModelReply,
  ModelRequest,
  ModelScript,
  PlannedReply,
  WireError,
  WireErrors,
  WireFormat,
} from './model.js';
import { openAiChat } from './openai/chat.js';
import { openAiErrors } from './openai/errors.js';
import { openAiResponses } from './openai/responses.js';
import { planReply } from './plan.js';
import { Strictness } from './strictness.js';

const builtInFormats = [openAiResponses, openAiChat, anthropic, gemini];
const JSON_TYPE = { 'content-type': 'application/json' };

export interface MockProviderOptions {
  /** Served beside the built-in formats, and tried before them. */
  formats?: WireFormat[];
  /** `false` keeps `requests` empty, for a provider that lives long. */
  record?: boolean;
}

/** A scripted model behind a real HTTP server on loopback. It refuses the histories that real providers refuse. */
export class MockProvider {
  readonly requests: ModelRequest[] = [];
  /** A request with more `tokens` gets the provider's error for a prompt that is too long. */
  contextWindow?: number;
  private readonly strictness = new Map<string, Strictness>();
  private readonly server = createServer((incoming, response) => {
    this.answer(incoming, response).catch(() => response.destroy());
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

  /** The base URL for Anthropic's and Google's own clients. */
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
    const format = [...(this.options.formats ?? []), ...builtInFormats].find((each) => each.matches(url));
    if (!format) return send(response, openAiErrors.plain(404, `No wire format serves ${url.pathname}.`));
    const errors = format.errors ?? openAiErrors;
    try {
      const request = blankRequest(format, incoming, await json(incoming));
      if (this.options.record !== false) this.requests.push(request);
      response.on('close', () => (request.aborted = !response.writableEnded));
      this.read(request, format, url);

      const reply = await this.replyTo(request);
      const error = this.errorOf(reply, request, errors);
      if (error) return send(response, error);
      const planned = planReply(reply, request, format);
      this.strictnessOf(format).remember(planned);
      if (request.stream) await stream(response, format, planned, reply);
      else if (reply.end === 'eof') response.writeHead(200, JSON_TYPE).end('{');
      else if (!reply.end) send(response, { status: 200, body: format.whole(planned) });
      if (reply.end === 'cut') response.socket?.end();
    } catch (error) {
      send(response, errors.plain(400, messageOf(error)));
    }
  }

  /** Fills the request in from its body, and throws if it breaks a rule. */
  private read(request: ModelRequest, format: WireFormat, url: URL): void {
    try {
      const prompt = format.parse(request.body, url);
      Object.assign(request, prompt, currentTurn(prompt.messages), { tokens: tokensOf(prompt) });
      format.check?.(request.body);
      this.strictnessOf(format).check(prompt, format.signatures);
    } catch (error) {
      request.refusal = messageOf(error);
      throw error;
    }
  }

  private async replyTo(request: ModelRequest): Promise<ModelReply> {
    if (request.tokens > (this.contextWindow ?? Infinity)) return { error: { kind: 'context_overflow' } };
    const scripted = await this.script(request);
    return typeof scripted === 'string' ? { text: scripted } : scripted;
  }

  private errorOf(reply: ModelReply, request: ModelRequest, errors: WireErrors): WireError | undefined {
    const { error, finish, end } = reply;
    const limit = this.contextWindow ?? 200_000;
    const size = { tokens: Math.max(request.tokens, limit + 1), limit };
    if (error) return 'kind' in error ? errors.failure(error, size) : errors.plain(error.status, error.message);
    if (end === 'overloaded' && !request.stream) return errors.failure({ kind: end }, size);
    return finish === 'blocked_prompt' ? errors.blockedPrompt : undefined;
  }

  private strictnessOf({ name }: WireFormat): Strictness {
    if (!this.strictness.has(name)) this.strictness.set(name, new Strictness());
    return this.strictness.get(name)!;
  }
}

async function stream(
  response: ServerResponse,
  format: WireFormat,
  planned: PlannedReply,
  { delayMs, end }: ModelReply,
): Promise<void> {
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const frame of format.content(planned)) {
    if (delayMs) await sleep(delayMs);
    if (response.destroyed) return;
    response.write(frame);
  }
  if (!end) response.end([...format.ending(planned)].join(''));
  else if (end === 'eof') response.end();
  else if (end === 'overloaded') await failMidStream(response, format, planned);
}

async function failMidStream(response: ServerResponse, format: WireFormat, planned: PlannedReply): Promise<void> {
  // Google's client sees the error only if it arrives in a read of its own.
  await sleep(50);
  const { body } = (format.errors ?? openAiErrors).failure({ kind: 'overloaded' }, { tokens: 0, limit: 0 });
  if (format.failedEnding) response.end([...format.failedEnding(planned, body)].join(''));
  else response.destroy();
}

function tokensOf({ instructions, messages }: ModelPrompt): number {
  const calls = messages.flatMap((message) => (message.role === 'assistant' ? message.calls : []));
  const texts = [instructions, ...messages.map(({ text }) => text), ...calls.map((call) => call.arguments)];
  return Math.ceil(texts.reduce((length, text) => length + text.length, 0) / 4);
}

function blankRequest({ name }: WireFormat, { headers }: IncomingMessage, body: unknown): ModelRequest {
  const prompt = { model: '', stream: false, instructions: '', messages: [], tools: [] };
  return { format: name, headers, body, tokens: 0, aborted: false, ...prompt, ...currentTurn([]) };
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

function send(response: ServerResponse, { status, headers, body }: WireError): void {
  if (response.headersSent) response.destroy();
  else response.writeHead(status, { ...JSON_TYPE, ...headers }).end(JSON.stringify(body));
}
