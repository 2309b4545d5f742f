import { AguiClient, type AguiClientConfig } from 'nestjs-agui/client';
import { Conversation } from './conversation.js';
import { NEW_THREAD_BOX } from './outbox.js';
import { poll } from './poll.js';
import { Store } from './store.js';
import { ThreadList } from './thread-list.js';

/** The address of a conversation. It lives in the URL's fragment, so that reload, back and links all work. */
export function conversationHash(agent: string, threadId?: string): string {
  return `#${new URLSearchParams({ agent, ...(threadId && { thread: threadId }) })}`;
}

/** What a signed-in user works with: the agents, the thread list and the open conversation. */
export class Workspace {
  readonly threads: ThreadList;
  readonly current: Store<Conversation>;
  private closeCurrent?: () => void;

  private constructor(
    private readonly connection: AguiClientConfig,
    readonly client: AguiClient,
    readonly agents: string[],
  ) {
    this.threads = new ThreadList(client);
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
    const refresh = (): Promise<void> => this.threads.refresh();
    const listeners = new AbortController();
    const stopPolling = poll(() => this.threads.expectsChange, refresh);
    addEventListener('hashchange', follow, listeners);
    addEventListener('focus', () => void refresh(), listeners);
    this.show(this.current.get());
    void refresh();
    return () => {
      listeners.abort();
      stopPolling();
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
