import { setTimeout } from 'node:timers/promises';
import type { Watch } from './client.js';
import { Conversation } from './conversation.js';
import type { Job } from './evidence.js';

const STEPS = 'queue queue work work work stopWork schedule'.split(' ') as Step[];
/** The scripted agent, which a crash fails, and the durable one. */
const AGENTS = ['enqueue', 'durable'];

type Step = 'queue' | 'work' | 'stopWork' | 'schedule';

/** A user who queues and schedules runs on one thread, and follows durable ones. */
export class BackgroundConversation extends Conversation {
  override async play() {
    for (let steps = this.random.between(2, 4); steps && !this.thread.isStuck; steps--) {
      const step = this.random.pick(STEPS);
      this.evidence.count(`step: ${step}`);
      await this[step]();
    }
    if (this.random.between(1, 8) > 1 || this.thread.isStuck) return;
    await Promise.all([this.start(), this.start()]);
    this.thread.deletedAt = new Date();
    await this.client.call('', { method: 'DELETE' });
  }

  /** Several jobs in a row, with an ordinary request among them. */
  async queue() {
    const jobs: Job[] = [];
    for (let count = this.random.between(2, 5); count; count--) jobs.push(...(await this.start()));
    await Promise.all([
      ...jobs.map((job) => this.client.follow(job, this.dropping())),
      jobs.length && this.random.between(1, 3) === 1 && this.stopRun(this.random.pick(jobs).runId),
      this.post({ ...this.request(), agent: 'enqueue' }),
    ]);
  }

  /** A durable run in a request, which a second client follows too. */
  async work(request = this.durableRequest()) {
    const { onFrame } = this.dropping();
    let following: Promise<unknown> | undefined;
    await this.post(request, {
      onFrame: (count) => (
        (following ??= this.client.follow({ agent: request.agent, runId: request.input.runId })),
        onFrame(count)
      ),
    });
    await following;
  }

  /** By the clock, so that the stop can also meet a run that is without a replica. */
  stopWork() {
    const request = this.durableRequest();
    const stopping = setTimeout(this.random.between(100, 1200)).then(() => this.stopRun(request.input.runId));
    return Promise.all([this.work(request), stopping]);
  }

  async schedule() {
    const [agent, text] = [this.random.pick(AGENTS), this.text()];
    const { id } = (await this.client.json('/schedules', { body: { agent, text } })) ?? {};
    for (let count = id ? this.random.between(1, 3) : 0, second = 0; count; count--) {
      second = Math.max(second + 1, Math.ceil(Date.now() / 1000));
      const [body, sentAt] = [{ at: new Date(second * 1000) }, Date.now()];
      let status: number | undefined;
      while ((status = await this.client.call(`/schedules/${id}`, { method: 'PUT', body })) === 409) {
        if (Date.now() > sentAt + this.evidence.patienceMs) return;
        await setTimeout(300);
      }
      // The schedule is gone if the database has lost it.
      if (status !== 200) return;
      const due = { dueFrom: second * 1000, dueBy: Infinity };
      this.evidence.jobs.push({
        thread: this.thread,
        runId: `${id}-${second}`,
        agent,
        text,
        isOccurrence: true,
        ...due,
      });
    }
  }

  /** Gives the job if it was accepted. */
  private async start(): Promise<Job[]> {
    const [agent, { input }] = [this.random.pick(AGENTS), this.request()];
    const at = this.random.between(1, 3) === 1 ? Date.now() + this.random.between(100, 1500) : 0;
    const dueFrom = Math.max(at, Date.now());
    if (!(await this.client.start(agent, input, at))) return [];
    const text = (input as any).messages[0].content;
    const job = { thread: this.thread, runId: input.runId, agent, text, dueFrom, dueBy: Math.max(at, Date.now()) };
    this.evidence.jobs.push(job);
    return [job];
  }

  private stopRun(runId: string) {
    this.evidence.stopped.add(runId);
    return this.client.call(`/runs/${runId}/stop`, { method: 'POST' });
  }

  private durableRequest() {
    return { ...this.request(), agent: 'durable' };
  }

  private dropping(): Required<Pick<Watch, 'onFrame'>> {
    const every = this.random.pick([7, 16, Infinity]);
    return { onFrame: (count) => (count % every === 0 ? 'drop' : undefined) };
  }
}
