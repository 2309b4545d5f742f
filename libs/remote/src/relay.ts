import type { AbstractAgent } from '@ag-ui/client';
import { EventType, type AGUIEvent, type Message, type RunFinishedEvent, type ToolCall } from '@ag-ui/core';
import { adapterError, resultEvent, type AdapterContext } from '../../../src/index.js';
import { placeResults } from '../../adapter/src/index.js';
import { readReply, type Exchange } from './exchange.js';
import { remoteLimits, type RemoteEndpoint, type RemoteOptions } from './options.js';
import { postToEndpoint } from './post-to-endpoint.js';
import { reportedError } from './remote-error.js';
import { remoteInput } from './remote-input.js';
import { RemoteReply } from './remote-reply.js';
import { runAbstractAgent } from './run-abstract-agent.js';

/** What `create` returns. */
export type RemoteTarget = RemoteEndpoint | AbstractAgent;

/** One run. The remote stops at each call to a tool that we offered, so we run it and ask the remote again. */
export class Relay {
  private produced: Message[] = [];

  constructor(
    private readonly target: RemoteTarget,
    private readonly context: AdapterContext<never, RemoteOptions>,
    private readonly signal: AbortSignal,
    private readonly emit: (event: AGUIEvent) => void,
  ) {}

  async run(): Promise<void> {
    const { context, signal } = this;
    const limits = remoteLimits(context.options);
    for (let request = 1; request <= limits.maxRequests; request++) {
      signal.throwIfAborted();
      const input = remoteInput(context, this.produced, request === 1 ? context.run.resume : []);
      const reply = new RemoteReply(input, this.emit);
      const call = await context.beforeModelCall({ prompt: input.messages });
      await readReply((exchange) => this.send(exchange), reply, { input, limits, signal });
      const finished = this.finishOf(reply);
      call.end();

      const results = await Promise.all(reply.calls.map((each) => this.execute(each)));
      const answered = results.filter((result) => result !== undefined);
      const paused = finished.outcome?.type !== 'success' || answered.length < results.length;
      if (paused || !results.length) return this.emit(finished);
      this.produced = placeResults([...this.produced, ...reply.messages, ...answered]);
    }
    throw adapterError('max_turns', `The run reached maxRequests (${limits.maxRequests}).`);
  }

  private send(exchange: Exchange): Promise<void> {
    const target = Object(this.target) as RemoteTarget;
    // An HttpAgent has a `url` too.
    if ('runAgent' in target) return runAbstractAgent(target, exchange);
    if (target.url) return postToEndpoint(target, exchange);
    throw new Error('With RemoteAdapter, create() must return { url } or an AbstractAgent of @ag-ui/client.');
  }

  private finishOf(reply: RemoteReply): RunFinishedEvent {
    const { usage = [], ...closing } = reply.closing!;
    for (const entry of usage) this.context.addUsage(entry);
    if (closing.type === EventType.RUN_ERROR) throw reportedError(closing);
    // The module knows which calls wait, and for whom.
    return closing.outcome?.type === 'success' ? { ...closing, outcome: { type: 'success' } } : closing;
  }

  /** Gives no result for a call that waits for the frontend or an approval. */
  private async execute({ id: toolCallId, function: call }: ToolCall): Promise<Message | undefined> {
    const tool = this.context.tools.find(({ name }) => name === call.name)!;
    const outcome = await tool.execute(call.arguments, toolCallId);
    if (outcome.status === 'deferred') return undefined;
    const event = resultEvent(toolCallId, outcome.content);
    this.emit(event);
    return { id: event.messageId, role: 'tool', toolCallId, content: outcome.content };
  }
}
