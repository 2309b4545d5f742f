import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';

const { OPENAI_BASE_URL: baseUrl, OPENAI_MODEL: model, OPENAI_API_KEY: key = 'none' } = process.env;

/**
 * Passes Chat Completions requests on to the real server, with its model's name and key. The messages stay as the
 * framework wrote them. A test sets what even a tiny model needs in order to play its part.
 */
export class Relay {
  /** The only tool that the next request offers, and demands a call of. Any other request offers none. */
  tool?: string;
  maxTokens = 0;
  readonly exchanges: { messages: any[]; status: number }[] = [];
  private readonly server = createServer((request, response) => {
    this.forward(request, response).catch(() => response.destroy());
  });

  async start() {
    if (!baseUrl || !model) throw new Error('Set OPENAI_BASE_URL and OPENAI_MODEL. See docs/testing.md.');
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    const origin = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
    return { origin, url: `${origin}/v1` };
  }

  close() {
    this.server.close().closeAllConnections();
  }

  private async forward(request: IncomingMessage, response: ServerResponse) {
    const { messages, tools = [], stream, stream_options } = (await json(request)) as any;
    const offered = tools.filter((each: any) => each.function.name === this.tool);
    this.tool = undefined;
    const hungUp = new AbortController();
    response.on('close', () => hungUp.abort());
    const answer = await fetch(`${baseUrl!.trim().replace(/\/$/, '')}/chat/completions`, {
      method: 'POST',
      // llama.cpp can close an idle connection just as it is used again.
      headers: { authorization: `Bearer ${key}`, 'content-type': 'application/json', connection: 'close' },
      body: JSON.stringify({
        model,
        // The frameworks take the model for one of OpenAI's, whose system prompt has a role of its own.
        messages: messages.map((each: any) => (each.role === 'developer' ? { ...each, role: 'system' } : each)),
        stream,
        stream_options,
        temperature: 0,
        max_tokens: this.maxTokens,
        ...(offered.length > 0 && { tools: offered, tool_choice: 'required', parallel_tool_calls: false }),
      }),
      signal: hungUp.signal,
    });
    this.exchanges.push({ messages, status: answer.status });
    response.writeHead(answer.status, { 'content-type': answer.headers.get('content-type') ?? 'text/plain' });
    await pipeline(Readable.fromWeb(answer.body as any), response);
  }
}
