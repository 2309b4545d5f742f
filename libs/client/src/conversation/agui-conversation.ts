import { randomUUID, type Message, type ResumeEntry, type UserMessage } from '@ag-ui/client';
import type { AguiHttpAgent } from '../agui-http-agent.js';
import { AguiHttpError } from '../http-error.js';
import { ThreadSync, type RunRequest } from './thread-sync.js';
import type { AguiConversationConfig, ConversationSnapshot } from './types.js';

const WAKE_EVENTS = ['online', 'focus'];
const POLL_MS = 3000;

/**
 * One thread as a chat screen shows it, and what a user can do in it. Each action first catches up with the server.
 * An action never rejects: it resolves to whether the server accepted it, and the snapshot has the error.
 */
export class AguiConversation {
  private readonly sync: ThreadSync;
  private readonly listeners = new Set<() => void>();
  private snapshot: ConversationSnapshot;
  /** The snapshot's messages, without those that are still on their way. */
  private messages: Message[] = [];
  private readonly outgoing = new Set<UserMessage>();
  private queue: Promise<unknown> = Promise.resolve();
  /** The actions that the server has not accepted yet, so that a double click joins the first. */
  private readonly pending = new Map<string, Promise<boolean>>();
  /** The last message whose sending failed. It may have arrived, so a second try must have the same id. */
  private unsent?: UserMessage;
  private refreshError?: unknown;

  constructor(config: AguiConversationConfig) {
    this.sync = new ThreadSync(config, (changes) => this.publish(changes));
    this.snapshot = {
      status: config.threadId === undefined ? 'idle' : 'loading',
      stored: false,
      reconnecting: false,
      queued: false,
      messages: [],
      state: config.initialState ?? {},
      interrupts: [],
      turns: [],
      calls: [],
    };
  }

  get threadId(): string {
    return this.agent.threadId;
  }

  /** For its `client`, and for subscribing to events. Start runs through the conversation. */
  get agent(): AguiHttpAgent {
    return this.sync.agent;
  }

  readonly getSnapshot = (): ConversationSnapshot => this.snapshot;

  readonly subscribe = (listener: () => void): (() => void) => {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  };

  /**
   * Loads the thread, and again when the window gets the focus or comes back online, and while a run is queued or
   * an approval waits for someone else.
   * Returns the function that leaves the thread. A live run goes on without this page.
   */
  open(): () => void {
    const refresh = (): void => {
      if (this.snapshot.status !== 'running') void this.refresh();
    };
    let poll: ReturnType<typeof setTimeout> | undefined;
    const unsubscribe = this.subscribe(() => {
      clearTimeout(poll);
      const { queued, interrupts, status, error } = this.snapshot;
      const waitsForOthers = queued || interrupts.some(({ metadata }) => metadata?.approvers);
      // A refresh would clear an action's error before the user has read it. Its own error is a reason to try again.
      const mayClear = !error || (error === this.refreshError && status !== 'unavailable');
      if (waitsForOthers && mayClear) poll = setTimeout(refresh, POLL_MS);
    });
    this.sync.enter();
    void this.refresh();
    for (const type of WAKE_EVENTS) globalThis.window?.addEventListener(type, refresh);
    return () => {
      for (const type of WAKE_EVENTS) globalThis.window?.removeEventListener(type, refresh);
      unsubscribe();
      clearTimeout(poll);
      this.sync.leave();
    };
  }

  /** Catches up with the server. Resolves once the thread waits for the user. */
  refresh(): Promise<boolean> {
    return this.enqueue(() =>
      this.sync.catchUp().catch((error: unknown) => {
        throw (this.refreshError = error);
      }),
    );
  }

  /** Adds a message behind all that the thread has, also behind what another tab has added. */
  async send(content: UserMessage['content']): Promise<boolean> {
    const key = keyOf('send', content);
    if (this.pending.has(key)) return this.pending.get(key)!;
    const isRetry = JSON.stringify(this.unsent?.content) === JSON.stringify(content);
    const message: UserMessage = isRetry ? this.unsent! : { id: randomUUID(), role: 'user', content };
    this.outgoing.add(message);
    this.publish({});
    const isAccepted = await this.request(key, (stored) =>
      stored.some(({ id }) => id === message.id) ? undefined : { messages: [...stored, message] },
    );
    this.outgoing.delete(message);
    this.publish({});
    this.unsent = isAccepted ? undefined : message;
    return isAccepted;
  }

  /** Replaces a user message on a new branch. It stops a live run, and supersedes what the thread waits for. */
  edit(messageId: string, content: UserMessage['content']): Promise<boolean> {
    return this.branchAt(messageId, content);
  }

  /** Answers again the turn that holds this message, on a new branch. */
  regenerate(messageId: string): Promise<boolean> {
    return this.branchAt(messageId);
  }

  /** Answers an approval or a question. */
  answer(interruptId: string, payload: unknown): Promise<boolean> {
    return this.resume({ interruptId, status: 'resolved', payload });
  }

  /** Declines to answer an approval or a question. */
  dismiss(interruptId: string): Promise<boolean> {
    return this.resume({ interruptId, status: 'cancelled' });
  }

  /** Stops the live run or frontend tool, and drops the actions that wait behind it. */
  stop(): void {
    this.sync.stop();
  }

  /** Shows one of a turn's `branches`. The next message continues that branch. */
  showBranch(runId: string): Promise<boolean> {
    return this.enqueue(async () => {
      await this.sync.showBranch(runId);
      await this.sync.catchUp();
    });
  }

  /** Branches from what the user sees, even if catching up then shows another branch. */
  private branchAt(messageId: string, content?: UserMessage['content']): Promise<boolean> {
    const shown = this.messages;
    const end = shown.findIndex(({ id }) => id === messageId);
    const start = shown.findLastIndex(({ role }, index) => role === 'user' && index <= end);
    const key = keyOf('branch', messageId, content);
    if (start >= 0 && !this.pending.has(key)) this.stop();
    return this.request(key, () => {
      if (start < 0) throw new Error('That message is no longer in the conversation.');
      const asked = shown[start] as UserMessage;
      return { messages: [...shown.slice(0, start), { ...asked, content: content ?? asked.content }] };
    });
  }

  private resume(entry: ResumeEntry): Promise<boolean> {
    return this.request(keyOf('resume', entry.interruptId), (messages) => {
      if (this.sync.thread?.interrupts.some(({ id }) => id === entry.interruptId)) return { messages, resume: [entry] };
      throw new Error('Your answer was not used, because the request has been answered, replaced or has expired.');
    });
  }

  /** `prepare` gets the stored messages, and returns nothing if the server already has what it would send. */
  private request(key: string, prepare: (stored: Message[]) => RunRequest | undefined): Promise<boolean> {
    const { sync, pending } = this;
    if (pending.has(key)) return pending.get(key)!;
    const { stopSignal } = sync;
    const showRunning = (): void => {
      if (this.snapshot.status === 'idle') this.publish({ status: 'running' });
    };
    const work = async (accept: () => void): Promise<void> => {
      showRunning();
      await sync.catchUp({ beforeRequest: true });
      if (stopSignal.aborted) return;
      const request = prepare(sync.thread?.messages ?? []);
      if (!request) return accept();
      await sync.run(request, accept).catch(async (error: unknown) => {
        // A refusal often means that the thread has moved on. The refusal is what the user needs to read.
        if (error instanceof AguiHttpError) await sync.catchUp().catch(() => {});
        throw error;
      });
      await sync.catchUp();
    };
    const accepted = new Promise<boolean>((resolve) => {
      void this.enqueue(() => work(() => resolve(true))).then(() => resolve(false));
    }).finally(() => pending.delete(key));
    pending.set(key, accepted);
    // The work may have to wait behind a slow read.
    showRunning();
    return accepted;
  }

  private enqueue(work: () => Promise<void>): Promise<boolean> {
    const done = this.queue.then(async () => {
      if (this.snapshot.status === 'unavailable') this.publish({ status: 'loading' });
      try {
        if (this.snapshot.error) this.publish({ error: undefined });
        await work();
        this.publish({ status: 'idle' });
        return true;
      } catch (cause) {
        const error = cause instanceof Error ? cause : new Error(String(cause));
        const isGone = error instanceof AguiHttpError && error.code === 'thread_not_found';
        this.publish({ status: isGone || this.snapshot.status === 'loading' ? 'unavailable' : 'idle', error });
        return false;
      }
    });
    this.queue = done;
    return done;
  }

  private publish(changes: Partial<ConversationSnapshot>): void {
    this.messages = changes.messages ?? this.messages;
    const unlisted = [...this.outgoing].filter((message) => !this.messages.some(({ id }) => id === message.id));
    const messages = unlisted.length ? [...this.messages, ...unlisted] : this.messages;
    this.snapshot = { ...this.snapshot, ...changes, messages };
    for (const listener of this.listeners) listener();
  }
}

function keyOf(...action: unknown[]): string {
  return JSON.stringify(action);
}
