import { AguiHttpError, type AguiClient, type AguiClientConfig } from 'nestjs-agui/client';
import { poll } from './poll.js';
import { problemOf, type Problem } from './problems.js';
import { clearSessionStorage } from './saved.js';
import { ownThread, token } from './settings.js';
import { Store } from './store.js';
import { Workspace } from './workspace.js';

export type SessionView =
  { phase: 'asking' | 'connecting'; problem?: Problem } | { phase: 'ready'; workspace: Workspace };

const TIMEOUT_MS = 10_000;
const EXPIRED = 'The app no longer accepts your token. Enter a new one to go on where you were.';

/** Who uses the page. Only signing out forgets the token, so no failure costs the user a thread or a draft. */
export class Session {
  readonly view = new Store<SessionView>({ phase: token.get() === null ? 'asking' : 'connecting' });

  constructor(readonly url: string) {}

  /** Connects with the saved token for as long as that takes. */
  start(): void {
    const isConnecting = (): boolean => this.view.get().phase === 'connecting';
    const first = isConnecting() ? this.reconnect() : undefined;
    poll(isConnecting, async () => {
      await first;
      if (isConnecting()) await this.reconnect();
    });
  }

  async signIn(entered: string): Promise<void> {
    if (/[^ -~]/.test(entered)) return this.ask('That token has a character that a token cannot have.');
    try {
      const workspace = await Workspace.open(this.connection(entered));
      // Without a token the cookie decides, and that may be another user's by now.
      const mayBeOther = token.get() !== null && (token.get() !== entered || entered === '');
      if (mayBeOther && !(await isSameUser(workspace.client))) return this.restart(entered);
      token.set(entered);
      this.view.set({ phase: 'ready', workspace });
    } catch (error) {
      const refused = `The app did not accept ${entered ? 'that token' : 'a request without a token'}.`;
      this.ask(hasStatus(error, 401) ? refused : problemOf(error).message);
    }
  }

  signOut(): void {
    this.restart(null);
  }

  private async reconnect(): Promise<void> {
    try {
      this.view.set({ phase: 'ready', workspace: await Workspace.open(this.connection(token.get()!)) });
    } catch (error) {
      const problem = problemOf(error);
      if (problem.isTransient) this.view.set({ phase: 'connecting', problem });
      else this.ask(hasStatus(error, 401) ? EXPIRED : problem.message);
    }
  }

  private ask(message: string): void {
    this.view.set({ phase: 'asking', problem: { message, isTransient: false } });
  }

  /** A new page holds nothing of the last user, whatever this one has in memory. */
  private restart(nextToken: string | null): void {
    clearSessionStorage();
    if (nextToken !== null) token.set(nextToken);
    history.replaceState(null, '', location.pathname + location.search);
    location.reload();
  }

  private connection(bearer: string): AguiClientConfig {
    return {
      url: this.url,
      headers: bearer ? { authorization: `Bearer ${bearer}` } : undefined,
      timeoutMs: TIMEOUT_MS,
      fetch: async (url, init) => {
        const response = await fetch(url, init);
        if (response.status === 401 && bearer === token.get() && this.view.get().phase === 'ready') this.ask(EXPIRED);
        return response;
      },
    };
  }
}

/** No route names the caller, but only the same user can read the same thread. */
async function isSameUser(client: AguiClient): Promise<boolean> {
  const known = ownThread.get();
  if (!known) return false;
  try {
    return (await client.getThread(known.threadId, { limit: 1 })).createdAt === known.createdAt;
  } catch (error) {
    if (hasStatus(error, 404)) return false;
    throw error;
  }
}

function hasStatus(error: unknown, status: number): boolean {
  return error instanceof AguiHttpError && error.status === status;
}
