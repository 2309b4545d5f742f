import type { UserMessage } from '@ag-ui/core';
import type { LlmRequest } from '@google/adk';
import type { AgentWriter } from '../../adapter/src/index.js';
import { textOf, type Start } from './history.js';
import type { RunSession } from './run-session.js';
import type { Content } from './types.js';

/** What the session's own copies of a message say once it is kept from the model. */
const WITHHELD = '[This message was withheld.]';

/** Follows what the app's callbacks and plugins do to the turn's user message before a model reads it. */
export class InputGuard {
  /** Absent once a model has read the message. */
  private message?: UserMessage;
  private text: string;
  private answered = false;

  constructor(
    private readonly start: Start,
    private readonly session: RunSession,
    private readonly writer: AgentWriter,
  ) {
    this.message = start.message;
    this.text = textOf(start.input);
  }

  get isRead(): boolean {
    return this.message === undefined;
  }

  /** Takes the message as the app passed it on. */
  passed(content: Content): void {
    const { message } = this;
    const text = textOf(content);
    if (message && this.writer.maskInput(message, text, [this.text])) this.rewrite(text);
  }

  /** Call this before the app's callbacks get the request, and what it returns when the request is sent. */
  watch(request: LlmRequest): () => void {
    const before = this.message ? [...request.contents] : [];
    const index = before.findLastIndex((content) => content.role === 'user' && textOf(content) === this.text);
    return () => {
      const { contents } = request;
      if (index !== -1 && !contents.some((content) => textOf(content).includes(this.text))) {
        // A callback changes the message in place or puts a copy there, and may drop older ones.
        const copy = contents.length <= before.length ? contents.at(index - before.length) : undefined;
        const sent = contents.includes(before[index]) ? before[index] : copy;
        if (sent?.role === 'user') this.passed(sent);
      }
      this.message = undefined;
    };
  }

  block(): void {
    if (!this.message) return;
    this.rewrite(WITHHELD);
    this.writer.reviseInput(this.message.id);
    this.message = undefined;
  }

  /** A callback has replied in a model's place. */
  noteAnswer(): void {
    this.answered = true;
  }

  /** Returns the id of a message that only a callback answered. That may be a refusal, so no model gets it later. */
  withhold(): string | undefined {
    if (!this.answered || !this.message) return undefined;
    this.rewrite(WITHHELD);
    return this.message.id;
  }

  /** The session holds the text as the run's input, and again as that of a workflow's first node. */
  private rewrite(text: string): void {
    const copies = this.session.added.flatMap(({ author, content }) => (author === 'user' && content) || []);
    for (const content of [this.start.input, this.session.input, ...copies]) {
      if (!content?.parts || textOf(content) !== this.text) continue;
      content.parts = [{ text }, ...content.parts.filter((part) => part.text === undefined)];
    }
    this.text = text;
  }
}
