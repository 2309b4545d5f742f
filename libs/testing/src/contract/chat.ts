import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { HttpAgent, type RunAgentParameters } from '@ag-ui/client';
import type { AGUIEvent, Interrupt, UserMessage } from '@ag-ui/core';
import type { ThreadView } from '../../../../src/index.js';
import { tokenOf } from './app.js';
import { assertSame } from './assert-same.js';
import { RunRecord } from './run-record.js';

/** One user's thread, held with the stock client. */
export class Chat {
  readonly client: HttpAgent;
  /** The newest run, also while it streams. */
  latest = new RunRecord();
  runId = '';

  constructor(
    private readonly baseUrl: () => string,
    /** May change between runs. */
    public agent: string,
    user: string,
    private readonly defaults: RunAgentParameters,
  ) {
    this.client = new HttpAgent({ url: '', headers: { authorization: `Bearer ${tokenOf(user)}` } });
  }

  say(content: UserMessage['content'], parameters?: RunAgentParameters): Promise<RunRecord> {
    this.client.addMessage({ id: randomUUID(), role: 'user', content });
    return this.run(parameters);
  }

  /** Gives each interrupt the answer at its position. */
  answer(interrupts: Interrupt[], ...payloads: unknown[]): Promise<RunRecord> {
    assert.equal(interrupts.length, payloads.length, 'The number of interrupts');
    return this.run({
      resume: interrupts.map(({ id }, index) => ({ interruptId: id, status: 'resolved', payload: payloads[index] })),
    });
  }

  /** Sends an answer past the client, and returns the code that it is refused with, if it is. */
  async refusalOf({ id }: Interrupt, payload: unknown): Promise<string | undefined> {
    const { threadId, messages, headers } = this.client;
    const resume = [{ interruptId: id, status: 'resolved', payload }];
    const response = await fetch(`${this.baseUrl()}/${this.agent}`, {
      method: 'POST',
      headers: { ...headers, 'content-type': 'application/json' },
      body: JSON.stringify({ threadId, runId: randomUUID(), messages, resume }),
    });
    const body = await response.text();
    return response.ok ? undefined : (JSON.parse(body) as { code: string }).code;
  }

  addResult(toolCallId: string, content: string, error?: string): void {
    this.client.addMessage({ id: randomUUID(), role: 'tool', toolCallId, content, ...(error && { error }) });
  }

  async run(parameters?: RunAgentParameters): Promise<RunRecord> {
    const record = (this.latest = new RunRecord());
    this.runId = randomUUID();
    this.client.url = `${this.baseUrl()}/${this.agent}`;
    await this.client.runAgent(
      { runId: this.runId, ...this.defaults, ...parameters },
      { onEvent: ({ event }) => void record.events.push(event as AGUIEvent) },
    );
    return record;
  }

  async stop(): Promise<void> {
    assertSame(await this.request('POST', `/runs/${this.runId}/stop`), { stopped: true });
  }

  async stored(): Promise<ThreadView> {
    return (await this.request('GET', '')) as ThreadView;
  }

  private async request(method: string, path: string): Promise<unknown> {
    const url = `${this.baseUrl()}/threads/${this.client.threadId}${path}`;
    return (await fetch(url, { method, headers: this.client.headers })).json();
  }
}
