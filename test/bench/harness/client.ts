import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { Agent, request, type IncomingMessage } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { DELTA, FRAMING_EVENTS, prompt, tokenFor } from '../servers/script.js';
import type { Server } from './servers.js';

const USERS = 1000;
// The timeout drops an idle socket before the server does, which would otherwise race with its reuse.
const agent = new Agent({ keepAlive: true, timeout: 2000 });
let threads = 0;

export interface Call {
  method?: string;
  body?: object;
  file?: Buffer;
  headers?: Record<string, string>;
}

/** One user's conversation. Like a stock client, it sends its whole transcript on each turn. */
export class Thread {
  readonly id = randomUUID();
  readonly path = `/agui/threads/${this.id}`;
  messages: object[] = [];
  runId = '';
  private readonly authorization: string;

  constructor(
    public server: Server,
    user = `user-${threads++ % USERS}`,
  ) {
    this.authorization = `Bearer ${tokenFor(user)}`;
  }

  async open(path: string, { method, body, file, headers }: Call = {}, server = this.server): Promise<IncomingMessage> {
    const outgoing = request(server.origin + path, {
      agent,
      method: method ?? (file ? 'PUT' : body ? 'POST' : 'GET'),
      headers: { authorization: this.authorization, ...(body && { 'content-type': 'application/json' }), ...headers },
    });
    const [response] = await once(outgoing.end(file ?? (body && JSON.stringify(body))), 'response');
    if (response.statusCode >= 300) assert.fail(`${path}: ${response.statusCode} ${String(await buffer(response))}`);
    return response;
  }

  async json(path: string) {
    return JSON.parse(String(await buffer(await this.open(path))));
  }

  /** The input of the next run, with a new user message if there is `content`. */
  private input(content?: unknown, fields: object = {}) {
    this.runId = randomUUID();
    if (content !== undefined) this.messages.push({ id: randomUUID(), role: 'user', content });
    const defaults = { protocolVersion: '1.0', state: {}, tools: [], context: [], forwardedProps: {} };
    return { threadId: this.id, runId: this.runId, messages: this.messages, ...defaults, ...fields };
  }

  /** Starts a run, and resolves when its stream does. */
  post(agentName: string, content?: unknown, fields?: object, headers?: Call['headers']) {
    return this.open(this.server.runPath(agentName), { body: this.input(content, fields), headers });
  }

  async run(agentName: string, events: number, content?: unknown, fields?: object) {
    const start = performance.now();
    const read = await readRun(await this.post(agentName, content, fields), events);
    return { ...read, firstTokenMs: read.firstTokenAt - start };
  }

  /** Leaves the history to the server, as this package's own client does. */
  forget() {
    this.messages = [];
    return this;
  }

  /** One turn with the scripted agent. */
  async turn(deltas: number, gapMs = 0, snapshots = 0) {
    const result = await this.run('scripted', deltas + FRAMING_EVENTS + snapshots, prompt(deltas, gapMs));
    this.messages.push({ id: `${this.runId}-reply`, role: 'assistant', content: DELTA.repeat(deltas) });
    return result;
  }
}

/** Reads a stream to its end. It must hold this many events, not counting steps and cuts, and end with RUN_FINISHED. */
export async function readRun(response: IncomingMessage, expected: number) {
  let text = '';
  let firstTokenAt = 0;
  response.setEncoding('latin1').on('data', (chunk: string) => {
    if (!firstTokenAt && chunk.includes('TEXT_MESSAGE_CONTENT')) firstTokenAt = performance.now();
    text += chunk;
  });
  await once(response, 'end');
  const events = text.match(/^data: (?!\{"type":"(STEP_|CUSTOM","name":"nestjs-agui.history_cut))/gm)?.length;
  const closing = JSON.parse(text.slice(text.lastIndexOf('data: {') + 'data: '.length));
  assert.deepEqual({ events, last: closing.type }, { events: expected, last: 'RUN_FINISHED' }, text.slice(-400));
  return { closing, firstTokenAt };
}

/** Does a job `count` times, `atOnce` at a time. */
export async function repeat<T>(count: number, atOnce: number, job: (index: number) => Promise<T>) {
  const results: T[] = [];
  let next = 0;
  const worker = async () => {
    while (next < count) results.push(await job(next++));
  };
  await Promise.all(Array.from({ length: atOnce }, worker));
  return results;
}
