import { randomUUID } from 'node:crypto';
import { userMessage, type apiAt } from '../../support/app.js';
import { frames, framesOf, take, type Frame } from '../../support/sse.js';
import type { Script } from '../fixture/script.js';

interface Server {
  api: ReturnType<typeof apiAt>;
}

export const isWord = (event: any) => event.type === 'TEXT_MESSAGE_CONTENT';

/** `success`, `interrupt` or `cancelled`, or the code of the RUN_ERROR. */
export function outcomeOf(stream: Frame[]): string {
  const { type, outcome, code } = stream.at(-1)!.event;
  return { RUN_FINISHED: outcome?.type ?? 'success', RUN_ERROR: code }[type as string] ?? `unclosed after ${type}`;
}

export const idsOf = (stream: Frame[]) => stream.map(({ id }) => id);
export const countTo = (last: number) => Array.from({ length: last }, (_, index) => index + 1);

/** One request for a run, and the routes that address it, through any replica. */
export class Turn {
  readonly runId = randomUUID();
  readonly threadId: string;
  readonly text: string;
  private readonly agent: string;
  private readonly input: object;

  constructor(script: Script = {}, more: { threadId?: string; agent?: string; text?: string; resume?: object[] } = {}) {
    const { threadId = randomUUID(), agent = 'reject', text = this.runId, resume } = more;
    const messages = resume ? [] : [userMessage(text)];
    [this.threadId, this.agent, this.text] = [threadId, agent, text];
    this.input = { threadId, runId: this.runId, messages, resume, forwardedProps: script };
  }

  /** Another request on the same thread. */
  next(script?: Script, more: ConstructorParameters<typeof Turn>[1] = {}) {
    return new Turn(script, { threadId: this.threadId, agent: this.agent, ...more });
  }

  post({ api }: Server, onDisconnect = 'continue') {
    return api.post(this.agent, this.input, { query: { onDisconnect } });
  }

  async complete(server: Server) {
    return frames(await this.post(server));
  }

  /** Reads up to the first word. `all` reads on, and returns the whole stream. */
  async begin(server: Server, onDisconnect?: string) {
    return untilFirstWord(await this.post(server, onDisconnect));
  }

  events({ api }: Server, after = 0) {
    return api.fetch(`/threads/${this.threadId}/runs/${this.runId}/events`, {
      headers: { 'last-event-id': String(after) },
    });
  }

  async replay(server: Server, after?: number) {
    return frames(await this.events(server, after));
  }

  async follow(server: Server) {
    return untilFirstWord(await this.events(server));
  }

  stop({ api }: Server) {
    return api.json(`/threads/${this.threadId}/runs/${this.runId}/stop`, { method: 'POST' });
  }

  thread({ api }: Server) {
    return api.json(`/threads/${this.threadId}`);
  }
}

async function untilFirstWord(response: Response) {
  const stream = framesOf(response);
  const seen = await take(stream, isWord);
  const until = async (isLast?: (event: any) => boolean) => (seen.push(...(await take(stream, isLast))), seen);
  return { until, all: () => until(), leave: () => stream.return(undefined) };
}
