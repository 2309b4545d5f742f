import { EventType, type AGUIEvent, type ToolCallResultEvent, type ToolMessage } from '@ag-ui/core';
import type { RunBlobWriter } from '../../blobs/run-blob-writer.js';
import { largeValues, shortened } from '../../protocol/message-values.js';
import { scrubbed, type Revision } from '../../protocol/revisions.js';
import type { RunLog } from '../command/run-log.js';
import type { Ending } from './excerpt.js';
import type { LeaseKeeper } from './lease-keeper.js';

/** The most that a character can take in JSON. */
const LONGEST_ESCAPE = 6;

/** Moves what is large in a run's output to blobs: a tool result before it is published, and the rest at the commit. */
export class LargeValues {
  /** Resolves once no event is held back. */
  published?: Promise<void>;
  private held?: AGUIEvent[];
  /** What to call once so many of the held events are sent. */
  private waiting: [count: number, callback: () => void][] = [];

  constructor(
    private readonly blobs: RunBlobWriter,
    private readonly keeper: LeaseKeeper,
    private readonly log: RunLog,
    private readonly resultBytes: number,
    private readonly send: (event: AGUIEvent) => void,
  ) {}

  /** A large result waits for its blob, so that its link works at once. Later events wait behind it. */
  holdsBack(event: AGUIEvent): boolean {
    // A copy, since the run's state goes on changing what an event has handed it.
    if (this.held) this.held.push(structuredClone(event));
    else if (this.isLargeResult(event)) this.published = this.publish((this.held = [event]));
    else return false;
    return true;
  }

  /** Calls back as soon as the events so far are sent, and before any later one. */
  afterHeld(callback: () => void): void {
    if (this.held) this.waiting.push([this.held.length, callback]);
    else callback();
  }

  scrub(revision: Revision): void {
    this.held?.forEach((event, index, held) => (held[index] = scrubbed(event, revision)));
  }

  /** If the blob store fails, the row holds it all, so that nothing is lost. */
  async storeEnding(ending: Ending): Promise<Ending> {
    try {
      const output = await this.blobs.store(ending.output);
      return { ...ending, output, native: ending.native && (await this.blobs.pack(ending.native)) };
    } catch (error) {
      this.log.error("The run's large values stay in its row, since they could not be stored as blobs", error);
      return ending;
    }
  }

  private async publish(held: AGUIEvent[]): Promise<void> {
    for (const [index, event] of held.entries()) {
      this.send(this.isLargeResult(event) ? await this.excerpt(event) : event);
      while (this.waiting[0]?.[0] === index + 1) this.waiting.shift()![1]();
    }
    this.held = undefined;
  }

  private isLargeResult(event: AGUIEvent): event is ToolCallResultEvent {
    if (event.type !== EventType.TOOL_CALL_RESULT) return false;
    const length = largeValues(messageOf(event)).reduce((sum, { text }) => sum + text.length, 0);
    if (length * LONGEST_ESCAPE <= this.resultBytes) return false;
    return length > this.resultBytes || Buffer.byteLength(JSON.stringify(event.content)) > this.resultBytes;
  }

  private async excerpt(event: ToolCallResultEvent): Promise<AGUIEvent> {
    const message = messageOf(event);
    try {
      await this.keeper.write(async () => Boolean(await this.blobs.store({ messages: [message] })));
    } catch (error) {
      this.log.error('A large result could not be stored yet, so its link works only once the run has ended', error);
    }
    const { content, metadata } = largeValues(message).reduce(
      (rest, value) => shortened(rest, value, this.blobs.threadUrl),
      message,
    );
    return { ...event, content, ...(metadata && { metadata }) };
  }
}

function messageOf({ messageId, toolCallId, content, metadata }: ToolCallResultEvent): ToolMessage {
  return { id: messageId, role: 'tool', toolCallId, content, metadata };
}
