import { setTimeout } from 'node:timers/promises';
import { framesOf } from '../support/sse.js';
import { isClosing, strangerIn, type Evidence, type Sighting, type Thread } from './evidence.js';
import type { Random } from './random.js';
import type { Node } from './world.js';

type Call = NonNullable<Parameters<Node['api']['fetch']>[1]>;

export interface Watch {
  /** Called after each frame. `drop` breaks the connection and rejoins, and `leave` breaks it for good. */
  onFrame?(count: number): 'drop' | 'leave' | void;
  /** Where the first attempt goes. */
  node?: Node;
}

/** One user at one thread, behind a load balancer: it retries through any replica, and rejoins broken streams. */
export class Client {
  constructor(
    readonly thread: Thread,
    private readonly nodes: Node[],
    private readonly evidence: Evidence,
    private readonly random: Random,
  ) {}

  as(user: string) {
    return new Client({ ...this.thread, user }, this.nodes, this.evidence, this.random);
  }

  /** Returns the status of a call to one of the thread's routes. */
  call(route: string, call: Call = {}) {
    return this.persist(`${call.method ?? 'GET'} ${route}`, undefined, async (send) => {
      const response = await send(`/threads/${this.thread.threadId}${route}`, call);
      this.inspect(await response.text());
      return response.status;
    });
  }

  /** Posts a run, or without one opens the thread's stream. A refusal leaves the sighting without frames. */
  async stream(post?: { agent: string; input: any; query: Call['query'] }, { onFrame, node }: Watch = {}) {
    const { thread, evidence } = this;
    const [runId, message] = [post?.input.runId, post?.input.messages[0]];
    const sighting: Sighting = { thread, runId, message, frames: [], rejoins: 0 };
    evidence.sightings.push(sighting);
    const path = `/threads/${thread.threadId}`;

    await this.persist(`the stream of ${runId}`, node, async (send) => {
      if (sighting.frames.some(isClosing)) return;
      const cursor = post && sighting.frames.at(-1)?.id;
      if (cursor) sighting.rejoins++;
      else sighting.frames = [];
      const response = await (cursor
        ? send(`${path}/runs/${runId}/events`, { headers: { 'last-event-id': `${cursor}` } })
        : post
          ? send(`/${post.agent}`, { body: { ...post.input, protocolVersion: '1.0' }, query: post.query })
          : send(`${path}/events`, {}));
      if (!response.ok) {
        const { code } = (await response.json()) as { code: string };
        if (cursor) sighting.refusal = code;
        return evidence.count(`refused: ${code}`);
      }
      for await (const frame of framesOf(response)) {
        this.inspect(JSON.stringify(frame.event));
        if (frame.id === 1) evidence.started.add(runId);
        sighting.frames.push(frame);
        const action = onFrame?.(sighting.frames.length);
        if (action === 'leave') return;
        if (action === 'drop') throw new Retry();
      }
      if (sighting.frames.some(isClosing)) return;
      // A draining replica sends this header, and with it fetch takes a broken connection for the end of the body.
      if (response.headers.get('connection') === 'close') throw new Retry();
      evidence.report('no malformed stream', thread, `${runId} ended unclosed`);
    });
    return sighting;
  }

  private async persist<T>(
    what: string,
    first: Node | undefined,
    attempt: (send: (path: string, call: Call) => Promise<Response>) => Promise<T>,
  ) {
    const signal = AbortSignal.timeout(this.evidence.patienceMs);
    for (let node = first; !signal.aborted; node = undefined) {
      const { api } = node ?? this.random.pick(this.nodes);
      try {
        return await attempt(async (path, call) => {
          const response = await api.fetch(path, { ...call, user: this.thread.user, signal });
          if (response.status < 500) return response;
          const body = await response.text();
          if (response.status !== 503) this.evidence.report('no crash and no unexpected error', this.thread, body);
          this.evidence.count(`retried after ${response.status}`);
          throw new Retry();
        });
      } catch (error) {
        if (!(error instanceof Retry || signal.aborted || isNetworkError(error))) throw error;
        await setTimeout(this.random.between(10, 150));
      }
    }
    this.thread.isStuck = true;
    this.evidence.report('no stuck thread', this.thread, `gave up on ${what}`);
  }

  private inspect(text: string) {
    const other = strangerIn(text, this.thread);
    if (other) this.evidence.report('nothing is seen by the wrong user', this.thread, `saw text of ${other}`);
  }
}

class Retry extends Error {}

const isNetworkError = (error: unknown) => /^TypeError: (fetch failed|terminated)$/.test(String(error));
