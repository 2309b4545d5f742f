import type { AgentSubscriber, Message, ResumeEntry } from '@ag-ui/client';
import type { ThreadView, TurnView } from '../../../../src/protocol/views.js';
import { AguiHttpAgent } from '../agui-http-agent.js';
import { AguiHttpError } from '../http-error.js';
import { FrontendTools } from './frontend-tools.js';
import type { AguiConversationConfig, ConversationSnapshot } from './types.js';

export interface RunRequest {
  messages: Message[];
  resume?: ResumeEntry[];
}

type OpenStream = (abortController: AbortController, subscriber: AgentSubscriber) => Promise<unknown>;

/**
 * Keeps a page equal to a stored thread: what it shows is always the last read, or a live run on top of that.
 * It does one thing at a time, so its caller must wait for each call.
 */
export class ThreadSync {
  readonly agent: AguiHttpAgent;
  /** The last read. A new thread has none. */
  thread?: ThreadView;
  private readonly tools: FrontendTools;
  private isStored: boolean;
  /** A stream has changed the screen since the last read. */
  private isDirty = false;
  /** The run that ends the shown branch, while that is not the newest one. */
  private olderBranch?: string;
  private stopping = new AbortController();
  private leaving = new AbortController();
  /** False until the server has accepted a request, since leaving its stream earlier would lose the message. */
  private canDetach = false;
  /** The user stopped this call's tool, so it is not started again. */
  private stoppedCallId?: string;

  constructor(
    private readonly config: AguiConversationConfig,
    private readonly publish: (changes: Partial<ConversationSnapshot>) => void,
  ) {
    const onChange = (reconnecting: boolean): void => {
      publish({ reconnecting });
      config.rejoin?.onChange?.(reconnecting);
    };
    this.agent = new AguiHttpAgent({ ...config, rejoin: { ...config.rejoin, onChange } });
    this.tools = new FrontendTools(config.tools);
    this.isStored = config.threadId !== undefined;
  }

  /** Aborted by the next stop. */
  get stopSignal(): AbortSignal {
    return this.stopper().signal;
  }

  stop(): void {
    this.stopping.abort();
  }

  enter(): void {
    if (this.hasLeft) this.leaving = new AbortController();
  }

  leave(): void {
    this.leaving.abort();
    this.detachIfLeft();
  }

  /**
   * Reads the thread, follows its live run and answers its frontend calls, until it waits for the user.
   * With `beforeRequest` it reads and follows even after the user has left, since the request is still to be sent.
   */
  async catchUp({ beforeRequest = false } = {}): Promise<void> {
    const isWanted = (): boolean => beforeRequest || !this.hasLeft;
    const connect: OpenStream = (abortController, subscriber) =>
      this.agent.connectAgent({ abortController }, subscriber);
    while (this.isStored && isWanted()) {
      const thread = await this.read();
      if (this.olderBranch) return;
      if (thread.activeRunId) await this.follow(connect, () => (this.canDetach = !beforeRequest));
      else if (!(await this.answerNextCall(thread))) return;
    }
  }

  /** Shows the request at once, and takes it back unless the server accepts it. */
  async run({ messages, resume }: RunRequest, onStarted?: () => void): Promise<void> {
    const { agent, thread, config } = this;
    // A new thread cannot be read to see whether an earlier try arrived. With the same id, the server joins that run.
    const firstRunId = this.isStored ? undefined : messages.at(-1)?.id;
    const parameters = { ...config.parameters?.(), runId: firstRunId, tools: this.tools.declarations, resume };
    agent.messages = messages;
    // An empty state leaves the stored one in force, which for an edit is that of the branch's start.
    agent.state = this.isStored ? {} : (config.initialState ?? {});
    this.publish({ messages });
    let isAccepted = false;
    const accept = (runId: string): void => {
      isAccepted = this.canDetach = true;
      this.olderBranch = undefined;
      this.publish({ turns: withLiveTurn(thread?.turns ?? [], messages, runId) });
      onStarted?.();
    };
    try {
      await this.follow(
        (abortController, subscriber) => agent.runAgent({ ...parameters, abortController }, subscriber),
        accept,
      );
    } finally {
      if (!isAccepted) this.publish({ messages: thread?.messages ?? [] });
    }
  }

  async showBranch(runId: string): Promise<void> {
    const newest = await this.agent.client.getThread(this.agent.threadId, { limit: 1 });
    await this.load(newest.turns.at(-1)?.runId === runId ? undefined : runId);
  }

  private get hasLeft(): boolean {
    return this.leaving.signal.aborted;
  }

  private stopper(): AbortController {
    if (this.stopping.signal.aborted) this.stopping = new AbortController();
    return this.stopping;
  }

  private detachIfLeft(): void {
    if (this.hasLeft && this.canDetach) void this.agent.detachActiveRun();
  }

  /** The newest message is enough to tell whether the last read still holds. */
  private async read(): Promise<ThreadView> {
    const { client, threadId } = this.agent;
    const known = this.isDirty ? undefined : this.thread;
    const runId = this.olderBranch;
    if (known && versionOf(known) === versionOf(await client.getThread(threadId, { runId, limit: 1 }))) return known;
    return this.load(runId);
  }

  /** Shows the branch that ends with this run, or else the newest. If that fails, the shown branch stays in force. */
  private async load(runId: string | undefined): Promise<ThreadView> {
    this.thread = await this.agent.client.getThread(this.agent.threadId, { runId });
    this.olderBranch = runId;
    this.isDirty = false;
    const { status, messages, state, interrupts, turns, calls, historyStartsAt } = this.thread;
    this.publish({
      stored: true,
      queued: status === 'queued',
      messages,
      state,
      interrupts,
      turns,
      calls,
      historyStartsAt,
    });
    return this.thread;
  }

  /** Resolves to false if no call waits for this page. */
  private async answerNextCall(thread: ThreadView): Promise<boolean> {
    const call = this.tools.nextCall(thread);
    if (!call || call.id === this.stoppedCallId || this.hasLeft) return false;
    this.publish({ status: 'running' });
    const { stopSignal } = this;
    const signal = AbortSignal.any([stopSignal, this.leaving.signal]);
    const result = await this.tools.answer(thread, call, signal).catch((error: unknown) => {
      if (!signal.aborted) throw error;
    });
    // Another tab may have answered while this one waited for the call's lock.
    const isStillDue = result && (await this.read()) === thread;
    if (stopSignal.aborted) this.stoppedCallId = call.id;
    else if (isStillDue) await this.run({ messages: [...thread.messages, result] });
    return true;
  }

  private async follow(open: OpenStream, onStarted: (runId: string) => void): Promise<void> {
    let hasStarted = false;
    let failure: Error | undefined;
    this.isDirty = true;
    this.publish({ status: 'running' });
    await open(this.stopper(), {
      onRunStartedEvent: ({ event }) => {
        this.isStored = hasStarted = true;
        onStarted(event.runId);
        this.publish({ stored: true, interrupts: [] });
        this.detachIfLeft();
      },
      // A request that has waited long for its thread gets a refusal as an event, with the status 200.
      onRunErrorEvent: ({ event }) => {
        if (!hasStarted) failure = new AguiHttpError(event.message, 200, event.code, event);
      },
      onMessagesChanged: ({ messages }) => this.publish({ messages: [...messages] }),
      onStateChanged: ({ state }) => this.publish({ state }),
      onRunFailed: ({ error }) => {
        failure = error;
        // The snapshot carries it, so the agent need not log it.
        return { messages: undefined, stopPropagation: true };
      },
    });
    this.canDetach = false;
    this.publish({ reconnecting: false });
    if (failure) throw failure;
  }
}

function versionOf({ updatedAt, status, turns, interrupts }: ThreadView): string {
  return [updatedAt, status, turns.at(-1)?.runId, interrupts.length].join();
}

/** Otherwise a run that is cut off would keep the ending of the answer that it replaces. */
function withLiveTurn(turns: TurnView[], messages: Message[], runId: string): TurnView[] {
  const asked = messages.filter(({ role }) => role === 'user').map(({ id }) => id);
  const messageId = asked.pop();
  const earlier = new Set<string | undefined>(asked);
  return [...turns.filter((turn) => earlier.has(turn.messageId)), { messageId, runId, status: 'running' }];
}
