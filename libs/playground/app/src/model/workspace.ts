import { AguiClient, type AguiClientConfig } from 'nestjs-agui/client';
import { Conversation } from './conversation.js';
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

  private constructor(
    private readonly connection: AguiClientConfig,
    client: AguiClient,
    readonly agents: string[],
  ) {
    this.threads = new ThreadList(client);
    this.current = new Store(this.conversationInUrl());
  }

  static async signIn(url: string, token: string): Promise<Workspace> {
    const connection = { url, headers: token ? { authorization: `Bearer ${token}` } : undefined };
    const client = new AguiClient(connection);
    const agents = await client.agents();
    if (agents.length === 0) throw new Error('You are signed in, but the app exposes no agent to this user.');
    return new Workspace(connection, client, agents);
  }

  /** Starts following the URL, and returns the function that ends it. */
  start(): () => void {
    const follow = (): void => this.show(this.conversationInUrl());
    addEventListener('hashchange', follow);
    this.loadIfStored(this.current.get());
    void this.threads.refresh();
    return () => {
      removeEventListener('hashchange', follow);
      this.current.get().close();
    };
  }

  newThread(agent: string = this.current.get().agentName): void {
    history.pushState(null, '', conversationHash(agent));
    this.show(this.conversationInUrl());
  }

  async deleteThread(threadId: string): Promise<void> {
    if ((await this.threads.remove(threadId)) && this.current.get().threadId === threadId) this.newThread();
  }

  private show(conversation: Conversation): void {
    this.current.get().close();
    this.current.set(conversation);
    this.loadIfStored(conversation);
  }

  private loadIfStored(conversation: Conversation): void {
    if (conversation.view.get().stored) void conversation.load();
  }

  private conversationInUrl(): Conversation {
    const address = new URLSearchParams(location.hash.slice(1));
    return new Conversation({
      connection: this.connection,
      agentName: this.agents.find((name) => name === address.get('agent')) ?? this.agents[0],
      threadId: address.get('thread') || undefined,
      onActivity: (conversation) => {
        if (conversation !== this.current.get()) return;
        history.replaceState(null, '', conversationHash(conversation.agentName, conversation.threadId));
        void this.threads.refresh();
      },
    });
  }
}
