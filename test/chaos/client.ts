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
      const response = await send(this.path + route, call);
      this.inspect(await response.text());
      return response.status;
    });
  }

  json(route: string, call: Call): Promise<any> {
    return this.persist(route, undefined, async (send) => (await send(this.path + route, call)).json());
  }

  /** Queues a run, for the time `at` unless that is 0. True if it was accepted. */
  start(agent: string, body: object, at: number) {
    const query = at ? { at: new Date(at).toISOString() } : undefined;
    return this.persist('a job', undefined, async (send) => {
      const response = await send(`/${agent}`, { body, query, headers: { prefer: 'respond-async' } });
      const text = await response.text();
      if (response.status !== 202) this.evidence.report('no crash and no unexpected error', this.thread, text);
      return response.status === 202;
    });
  }

  /** Posts a run, or without one opens the thread's stream. A refusal leaves the sighting without frames. */
  stream(post?: { agent: string; input: any; query: Call['query'] }, watch?: Watch) {
    if (!post) return this.read({}, [`${this.path}/events`, {}], watch);
    const { agent, input, query } = post;
    const call = { body: { ...input, protocolVersion: '1.0' }, query };
    return this.read({ agent, runId: input.runId, message: input.messages[0] }, [`/${agent}`, call], watch);
  }

  /** Reads a run from its first event, whether or not it has begun. */
  follow({ agent, runId }: { agent: string; runId: string }, watch?: Watch) {
    return this.read({ agent, runId, isFollower: true }, [`${this.path}/runs/${runId}/events`, {}], watch);
  }

  private get path() {
    return `/threads/${this.thread.threadId}`;
  }

  private async read(of: Partial<Sighting>, first: [string, Call], { onFrame, node }: Watch = {}) {
    const { thread, evidence, path } = this;
    const sighting: Sighting = { ...of, thread, frames: [], rejoins: 0 };
    const { runId } = sighting;
    evidence.sightings.push(sighting);

    await this.persist(`the stream of ${runId}`, node, async (send) => {
      if (sighting.frames.some(isClosing)) return;
      const cursor = runId && sighting.frames.findLast(({ id }) => id)?.id;
      if (cursor) sighting.rejoins++;
      else sighting.frames = [];
      const response = await (cursor
        ? send(`${path}/runs/${runId}/events`, { headers: { 'last-event-id': `${cursor}` } })
        : send(...first));
      if (!response.ok) {
        const { code } = (await response.json()) as { code: string };
        if (cursor) sighting.refusal = code;
        return evidence.count(`refused: ${code}`);
      }
      for await (const frame of framesOf(response)) {
        this.inspect(JSON.stringify(frame.event));
        if (frame.id === 1) evidence.started.add(runId!);
        // Only a rejoin may start afresh. On any other connection, a stock client would throw.
        if (frame.event.type === 'RUN_STARTED' && !cursor && sighting.frames.length)
          evidence.report('no malformed stream', thread, `${runId} started twice`);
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
