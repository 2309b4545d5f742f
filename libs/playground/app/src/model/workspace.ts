import { AguiClient, type AguiClientConfig } from 'nestjs-agui/client';
import { Conversation } from './conversation.js';
import { Inbox } from './inbox.js';
import { NEW_THREAD_BOX } from './outbox.js';
import { poll } from './poll.js';
import { Store } from './store.js';
import { ThreadList } from './thread-list.js';

/** The address of a conversation. It lives in the URL's fragment, so that reload, back and links all work. */
export function conversationHash(agent: string, threadId?: string): string {
  return `#${new URLSearchParams({ agent, ...(threadId && { thread: threadId }) })}`;
}

export const INBOX_HASH = '#approvals';

/** What a signed-in user works with: the agents, the thread list, the inbox and the open conversation. */
export class Workspace {
  readonly threads: ThreadList;
  readonly inbox: Inbox;
  /** Whether the inbox is shown in place of the conversation. */
  readonly showsInbox = new Store(location.hash === INBOX_HASH);
  readonly current: Store<Conversation>;
  private closeCurrent?: () => void;

  private constructor(
    private readonly connection: AguiClientConfig,
    readonly client: AguiClient,
    readonly agents: string[],
  ) {
    this.threads = new ThreadList(client);
    this.inbox = new Inbox(client);
    this.current = new Store(this.conversationInUrl());
  }

  static async open(connection: AguiClientConfig): Promise<Workspace> {
    const client = new AguiClient(connection);
    const agents = await client.agents();
    if (agents.length === 0) throw new Error('You are signed in, but the app exposes no agent to this user.');
    return new Workspace(connection, client, agents);
  }

  /** Starts following the URL, and returns the function that ends it. */
  start(): () => void {
    const follow = (): void => this.show(this.conversationInUrl());
    const refresh = (): void => {
      void this.threads.refresh();
      if (!this.showsInbox.get()) void this.inbox.refresh();
    };
    const listeners = new AbortController();
    const stopPolling = [this.threads, this.inbox].map((list) =>
      poll(
        () => list.expectsChange,
        () => list.refresh(),
      ),
    );
    addEventListener('hashchange', follow, listeners);
    addEventListener('focus', refresh, listeners);
    this.show(this.current.get());
    refresh();
    return () => {
      listeners.abort();
      for (const stop of stopPolling) stop();
      this.closeCurrent?.();
    };
  }

  newThread(agent: string = this.current.get().agentName): void {
    history.pushState(null, '', conversationHash(agent));
    this.show(this.conversationInUrl());
  }

  async deleteThread(threadId: string): Promise<boolean> {
    const removed = await this.threads.remove(threadId);
    if (removed && this.current.get().threadId === threadId) this.newThread();
    return removed;
  }

  private show(conversation: Conversation): void {
    this.closeCurrent?.();
    this.current.set(conversation);
    this.showsInbox.set(location.hash === INBOX_HASH);
    if (this.showsInbox.get()) void this.inbox.refresh();
    const stopMirroring = this.mirror(conversation);
    const close = conversation.open();
    this.closeCurrent = () => {
      stopMirroring();
      close();
    };
  }

  /** Keeps the URL and the thread list in step with a conversation. */
  private mirror({ view, agentName, threadId }: Conversation): () => void {
    let before = view.get();
    return view.subscribe(() => {
      const now = view.get();
      // The URL names a new thread as soon as its first message leaves, so that a reload finds it.
      if (now.box !== before.box)
        history.replaceState(null, '', conversationHash(agentName, now.box === NEW_THREAD_BOX ? undefined : threadId));
      const hasChanged = now.stored !== before.stored || now.calls !== before.calls || now.phase === 'gone';
      if (hasChanged && before.phase !== 'loading' && before.phase !== 'gone') void this.threads.refresh();
      before = now;
    });
  }

  private conversationInUrl(): Conversation {
    const address = new URLSearchParams(location.hash.slice(1));
    return new Conversation({
      connection: this.connection,
      agentName: this.agents.find((name) => name === address.get('agent')) ?? this.agents[0],
      threadId: address.get('thread') || undefined,
      startOver: () => this.newThread(),
    });
  }
}
