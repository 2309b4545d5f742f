import { randomUUID } from 'node:crypto';
import type { Script } from '../postgres/fixture/script.js';
import { outcomeOf } from '../postgres/support/turn.js';
import { Client, type Watch } from './client.js';
import type { Evidence, Sighting, Thread } from './evidence.js';
import { Random } from './random.js';
import type { Node } from './world.js';

export const INTRUDER = 'intruder';
const AGENTS = ['reject', 'enqueue', 'supersede'];
const STEPS = 'chat chat chat rejoin stop leave edit approve approve crowd repeat reload intrude'.split(' ') as Step[];

type Step = 'chat' | 'rejoin' | 'stop' | 'leave' | 'edit' | 'approve' | 'crowd' | 'repeat' | 'reload' | 'intrude';

const interruptsOf = ({ frames }: Sighting): { id: string }[] => frames.at(-1)?.event.outcome?.interrupts ?? [];

/** What one user does on one thread. */
export class Conversation {
  readonly thread: Thread;
  protected readonly random: Random;
  protected readonly client: Client;
  private readonly agent: string;
  private lastMessageId?: string;

  constructor(
    index: number,
    seed: number,
    nodes: Node[],
    protected readonly evidence: Evidence,
  ) {
    // Neighbours use the same thread id as different users.
    this.thread = { user: `user-${index % 20}`, threadId: `thread-${index >> 1}` };
    this.random = new Random(`${seed} conversation ${index}`);
    this.client = new Client(this.thread, nodes, evidence, new Random(`${seed} routes ${index}`));
    this.agent = this.random.pick(AGENTS);
    evidence.threads.push(this.thread);
  }

  async play() {
    for (let steps = this.random.between(3, 10); steps && !this.thread.isStuck; steps--) {
      const step = this.random.pick(STEPS);
      this.evidence.count(`step: ${step}`);
      await this[step]();
    }
    if (this.random.between(1, 8) === 1 && !this.thread.isStuck) await this.delete();
  }

  /** Once the faults are over, the thread must take a turn. */
  async proveUsable() {
    if (this.thread.deletedAt || this.thread.isStuck) return;
    let last = await this.post({ ...this.request({}), agent: 'enqueue' });
    if (interruptsOf(last).length) last = await this.post(this.answer(interruptsOf(last), false));
    const outcome = last.frames.length ? outcomeOf(last.frames) : 'a refusal';
    if (outcome !== 'success') this.evidence.report('no stuck thread', this.thread, `the last turn got ${outcome}`);
  }

  /** A run that is larger than the sockets and the limit on unread bytes. */
  flood(watch: Watch) {
    return this.post(this.request({ words: 160, pauseMs: 5, padding: 60_000 }), watch);
  }

  /** A run with an event of this many characters. */
  oversize(eventSize: number, watch: Watch) {
    const request = this.request({ eventSize });
    this.thread.oversizedRunId = request.input.runId;
    return this.post(request, watch);
  }

  chat(watch?: Watch) {
    return this.post(this.request(), watch);
  }

  /** A run that lasts long enough to need its lease renewed. */
  linger(watch?: Watch) {
    return this.post(this.request({ words: 40, pauseMs: 50 }), watch);
  }

  /** Asks for a payment. Returns a function that approves it, each time in a new request. */
  async askToPay() {
    const interrupts = interruptsOf(await this.post(this.request({ invoice: this.text() })));
    for (const { id } of interrupts) this.evidence.approved.add(id);
    return () => this.post(this.answer(interrupts, true));
  }

  rejoin() {
    const every = this.random.between(2, 9);
    return this.post(this.request(), { onFrame: (count) => (count % every === 1 ? 'drop' : undefined) });
  }

  stop() {
    return this.during((runId) => this.client.call(`/runs/${runId}/stop`, { method: 'POST' }));
  }

  reload() {
    return this.during(() => Promise.all([this.client.stream(), this.client.call('')]));
  }

  leave() {
    const [request, at] = [this.request(), this.random.between(1, 5)];
    request.query.onDisconnect = this.random.pick(['cancel', 'continue']);
    return this.post(request, { onFrame: (count) => (count === at ? 'leave' : undefined) });
  }

  edit() {
    return this.post(this.request(undefined, this.lastMessageId));
  }

  crowd() {
    return Promise.all([this.chat(), this.chat(), this.chat()]);
  }

  repeat() {
    const request = this.request();
    return Promise.all([this.post(request), this.post(request)]);
  }

  async approve() {
    const decisions = [true, this.random.pick([true, false]), this.random.pick([true, false])];
    const [first, second, late] = this.random.pick([decisions, decisions, [false, false, false]]);
    const interrupts = interruptsOf(await this.post(this.request({ invoice: this.text() })));
    if (!interrupts.length) return;
    const forge = async () => {
      const { frames } = await this.client.as(INTRUDER).stream(this.answer(interrupts, true));
      if (frames.length) this.evidence.report('nothing is seen by the wrong user', this.thread, 'answered by another');
    };
    if (first) for (const { id } of interrupts) this.evidence.approved.add(id);
    await Promise.all([forge(), this.post(this.answer(interrupts, first)), this.post(this.answer(interrupts, second))]);
    await this.post(this.answer(interrupts, late));
  }

  intrude() {
    return this.during(async (runId) => {
      const routes = ['GET ', 'GET /runs', 'GET /events', `GET /runs/${runId}/events`, `POST /runs/${runId}/stop`];
      for (const [method, route] of [...routes, 'DELETE '].map((line) => line.split(' '))) {
        const status = await this.client.as(INTRUDER).call(route, { method });
        if (status !== 404)
          this.evidence.report('nothing is seen by the wrong user', this.thread, `${method} ${route} gave ${status}`);
      }
    });
  }

  private delete() {
    this.evidence.count('step: delete');
    return this.during(() => {
      this.thread.deletedAt = new Date();
      return this.client.call('', { method: 'DELETE' });
    });
  }

  /** Acts a few events into a slow run. */
  private async during(act: (runId: string) => Promise<unknown>) {
    const [request, at] = [this.request({ words: 20, pauseMs: 25 }), this.random.between(1, 3)];
    let acting: Promise<unknown> | undefined;
    await this.post(request, { onFrame: (count) => void (count >= at && (acting ??= act(request.input.runId))) });
    await acting;
  }

  protected async post(request: ReturnType<Conversation['envelope']>, watch?: Watch) {
    const sighting = await this.client.stream(request, watch);
    if (sighting.frames.length) this.lastMessageId = sighting.message?.id ?? this.lastMessageId;
    return sighting;
  }

  protected request(script?: Script, id: string = randomUUID()) {
    const forwardedProps = script ?? { words: this.random.between(1, 16), pauseMs: this.random.pick([0, 5, 30]) };
    return this.envelope({ messages: [{ id, role: 'user', content: this.text() }], forwardedProps });
  }

  private answer(interrupts: { id: string }[], approved: boolean) {
    const resume = interrupts.map(({ id }) => ({ interruptId: id, status: 'resolved', payload: { approved } }));
    return this.envelope({ messages: [], resume, forwardedProps: { pauseMs: 30 } });
  }

  private envelope(fields: object) {
    const input = { threadId: this.thread.threadId, runId: randomUUID() as string, ...fields };
    return { agent: this.agent, input, query: { onDisconnect: 'continue' } };
  }

  protected text() {
    return `<${this.thread.user}>${randomUUID()}`;
  }
}
