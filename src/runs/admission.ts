import { Injectable, type OnModuleInit } from '@nestjs/common';
import { EMPTY, firstValueFrom, from, map, merge, Observable, of, ReplaySubject, timer, type Subscriber } from 'rxjs';
import type { AguiInterceptor } from '../agents/interceptor.js';
import { ProviderResolver, type Locator } from '../auth/provider-resolver.js';
import { AguiSettings } from '../config/options.js';
import { refusal } from '../protocol/errors.js';
import type { AguiFrame } from '../protocol/frame.js';
import { SessionRepository } from '../sessions/session.repository.js';
import type { RunRef } from '../sessions/stored.js';
import { Launch, type LaunchServices } from './execution/launch.js';
import type { LiveRun } from './execution/live-run.js';
import { LiveRuns } from './execution/live-runs.js';
import { checkAnswers } from './planning/check-answers.js';
import { planRun, type RepeatedResume, type RunPlan } from './planning/plan.js';
import { keyText, ThreadCache } from './planning/thread-cache.js';
import { ThreadTree } from './planning/thread-tree.js';
import { answerIsQuiet } from './quiet-answers.js';
import { AFTER_ALL, RunFollower } from './run-follower.js';
import type { RunRequest } from './run-request.js';
import { ThreadStreams } from './threads/thread-streams.js';
import { Turnstile } from './turnstile.js';

/** Clients stop a run and post the next at once, so a busy thread gets this long before the 409. */
const BUSY_WAIT_MS = 2000;

/** A request on its way to a run. */
interface Applicant {
  request: RunRequest;
  subscriber: Subscriber<AguiFrame>;
  arrivedAt: number;
  waited: boolean;
  /** Gives back the request's place among the user's active runs. */
  release(): void;
}

/** Decides what a request gets: a new run, the run that it repeats, a wait, or a refusal. */
@Injectable()
export class Admission implements OnModuleInit {
  private readonly turnstile = new Turnstile();
  private readonly activeByUser = new Map<string, number>();
  private readonly services: LaunchServices;
  private interceptors: Locator<AguiInterceptor>[] = [];

  constructor(
    repository: SessionRepository,
    private readonly settings: AguiSettings,
    private readonly cache: ThreadCache,
    private readonly liveRuns: LiveRuns,
    private readonly follower: RunFollower,
    private readonly streams: ThreadStreams,
    private readonly resolver: ProviderResolver,
  ) {
    this.services = { repository, settings, cache, liveRuns };
  }

  async onModuleInit(): Promise<void> {
    this.interceptors = await Promise.all(this.settings.interceptors.map((source) => this.resolver.locate(source)));
  }

  /** Feeds the subscriber. Rejects with the refusal, if that is the answer. */
  async admit(request: RunRequest, subscriber: Subscriber<AguiFrame>): Promise<void> {
    const local = this.liveRuns.on(request.key);
    if (local && repeats(request, local.request.input.runId, local.request.digest)) {
      return void this.streams.run(request.caller, request.key, local.writer.lease, 0).subscribe(subscriber);
    }
    const applicant = {
      request,
      subscriber,
      arrivedAt: performance.now(),
      waited: false,
      release: this.reserve(request),
    };
    const { turn, leave } = this.turnstile.enter(keyText(request.key));
    let started = false;
    try {
      if (turn && !(await this.wait(applicant, from(turn)))) return;
      const answer = await this.decide(applicant);
      started = answer === 'started';
      if (answer !== 'started') answer.subscribe(subscriber);
    } finally {
      leave();
      if (!started) applicant.release();
    }
  }

  private async decide(applicant: Applicant): Promise<Observable<AguiFrame> | 'started'> {
    const { request } = applicant;
    const { key, input, caller } = request;
    // First try the thread as this replica knows it, which makes beginning a run one round trip.
    let guess = this.interceptors.length || input.resume?.length ? undefined : this.guess(request);
    for (; ; guess = undefined) {
      if (this.liveRuns.isDraining) throw refusal('shutting_down', 'This server is shutting down. Try again.');
      const local = this.liveRuns.on(key);
      const { tree, active } = local
        ? { tree: undefined, active: undefined }
        : guess
          ? { tree: guess }
          : await this.cache.load(key);
      if (!tree || active) {
        const run = local?.writer.lease ?? { thread: tree!.thread!, seq: active!.seq };
        const [runId, digest] = local
          ? [local.request.input.runId, local.request.digest]
          : [active!.runId, active!.opening.request];
        if (repeats(request, runId, digest)) return this.streams.run(caller, key, run, 0);
        if (await this.waitForEnd(applicant, run)) continue;
        return EMPTY;
      }

      const earlier = tree.newestRun(input.runId);
      const completed = earlier?.status === 'completed' || earlier?.status === 'interrupted';
      if (completed && repeats(request, earlier.runId, earlier.opening.request)) {
        if (guess) continue;
        return this.streams.run(caller, key, { thread: tree.thread!, seq: earlier.seq }, 0);
      }
      try {
        const plan = this.plan(tree, applicant);
        if ('repeated' in plan)
          return this.streams.snapshots(caller, key, { thread: tree.thread!, ...plan.parent }, input.runId);
        if (await this.launch(applicant, tree, plan)) return 'started';
        // Reading it all again also ends the loop if the store went back in time, as after a restore.
        if (!guess) this.cache.forget(key);
      } catch (error) {
        // A refusal counts only if it holds for the thread as it is stored.
        if (!guess || (error as { code?: string }).code === 'database_unavailable') throw error;
      }
    }
  }

  private guess({ key, input }: RunRequest): ThreadTree | undefined {
    const looksNew = !input.messages.some(({ role }) => role === 'assistant' || role === 'tool');
    return this.cache.peek(key) ?? (looksNew ? new ThreadTree() : undefined);
  }

  private plan(tree: ThreadTree, { request, waited }: Applicant): RunPlan | RepeatedResume {
    const { input, agent, full } = request;
    const attachments = { capabilities: agent.capabilities, fileHandles: this.settings.fileHandles };
    const maxIdLength = this.settings.limits.idLength;
    return planRun(
      tree,
      { input, agent: agent.name, attachments, maxIdLength, full },
      waited && agent.whenBusy === 'enqueue',
    );
  }

  private async launch(applicant: Applicant, tree: ThreadTree, plan: RunPlan): Promise<boolean> {
    const { request, subscriber } = applicant;
    if (plan.answeredNow.length) await checkAnswers(plan.answeredNow, request.agent.tools);
    const state = request.state?.json ?? (await this.cache.state(tree.thread, tree.stateAt(plan.parent)));
    const interceptors: AguiInterceptor[] = [];
    for (const locate of this.interceptors) interceptors.push(await locate(request.caller.request));
    if (this.liveRuns.isDraining) return false;

    const attach = (run: LiveRun): void => {
      run.whenEnded(applicant.release);
      run.follow(0).subscribe(subscriber);
      if (request.onDisconnect === 'cancel') subscriber.add(() => void run.stop('disconnect'));
    };
    return new Launch(this.services, request, tree, plan, state, interceptors, attach).start();
  }

  private async waitForEnd(applicant: Applicant, run: RunRef): Promise<boolean> {
    if (applicant.request.agent.whenBusy === 'supersede') await this.liveRuns.stop(run);
    return this.wait(applicant, this.follower.follow(run, AFTER_ALL));
  }

  /** Waits for the first emission. False if the client left meanwhile, and took its request with it. */
  private async wait(applicant: Applicant, until: Observable<unknown>): Promise<boolean> {
    const { request, subscriber, arrivedAt } = applicant;
    applicant.waited = true;
    answerIsQuiet(request.caller);
    const left = new ReplaySubject<'left'>(1);
    if (request.onDisconnect === 'cancel') subscriber.add(() => left.next('left'));
    const patience = request.agent.whenBusy === 'reject' ? BUSY_WAIT_MS : this.settings.limits.runMs;
    const busy = timer(Math.max(0, arrivedAt + patience - performance.now())).pipe(map(() => 'busy'));
    const draining: Observable<void> = this.liveRuns.isDraining ? of(undefined) : this.liveRuns.draining;
    const outcome = await firstValueFrom(merge(left, draining, until, busy));
    if (outcome === 'busy') throw refusal('thread_busy', 'This thread has a run in progress. Wait for it, or stop it.');
    return outcome !== 'left';
  }

  private reserve({ key }: RunRequest): () => void {
    const user = keyText({ ...key, threadId: '' });
    const { activeRuns } = this.settings.limits;
    const count = this.activeByUser.get(user) ?? 0;
    if (count >= activeRuns) throw refusal('too_many_runs', `You have reached limits.activeRuns (${activeRuns}).`);
    this.activeByUser.set(user, count + 1);
    return () => {
      const rest = this.activeByUser.get(user)! - 1;
      if (rest) this.activeByUser.set(user, rest);
      else this.activeByUser.delete(user);
    };
  }
}

function repeats(request: RunRequest, runId: string | undefined, digest: string): boolean {
  return request.input.runId === runId && request.digest === digest;
}
