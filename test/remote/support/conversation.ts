import { randomUUID } from 'node:crypto';
import type { RunAgentParameters } from '@ag-ui/client';
import type { ContentPart } from '@ag-ui/core';
import type { TestApp } from '../../support/app.js';

/** A thread held with the stock client, which throws on a malformed stream. */
export class Conversation {
  readonly client;
  /** The events of the newest run, also while it streams. */
  events: any[] = [];
  private runId = '';

  constructor(
    private readonly app: TestApp,
    agent: string,
    private readonly options: { user?: string; threadId?: string } = {},
  ) {
    this.client = app.client(agent, { threadId: randomUUID(), ...options });
  }

  say(content: string | ContentPart[], parameters?: RunAgentParameters) {
    this.client.addMessage({ id: randomUUID(), role: 'user', content });
    return this.run(parameters);
  }

  answer(payload: unknown) {
    const resume = this.client.pendingInterrupts.map(({ id }) => ({ interruptId: id, status: 'resolved', payload }));
    return this.run({ resume } as RunAgentParameters);
  }

  /** Resolves with the closing event. */
  async run(parameters?: RunAgentParameters) {
    this.events = [];
    this.runId = randomUUID();
    const onEvent = ({ event }: { event: unknown }) => void this.events.push(event);
    await this.client.runAgent({ runId: this.runId, ...parameters }, { onEvent });
    return this.events.at(-1);
  }

  of(type: string) {
    return this.events.filter((event) => event.type === type);
  }

  get text() {
    return this.of('TEXT_MESSAGE_CONTENT')
      .map(({ delta }) => delta)
      .join('');
  }

  get results() {
    return this.of('TOOL_CALL_RESULT').map(({ content }) => content);
  }

  stop() {
    return this.request('POST', `/runs/${this.runId}/stop`);
  }

  stored(path = '') {
    return this.request('GET', path);
  }

  private request(method: string, path: string) {
    return this.app.json(`/threads/${this.client.threadId}${path}`, { method, user: this.options.user });
  }
}
