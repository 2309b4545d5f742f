import { Injectable, type OnModuleInit } from '@nestjs/common';
import { from, type Observable, type Subscriber } from 'rxjs';
import type { AguiInterceptor } from '../../interfaces/interceptor.js';
import { ProviderResolver, type Locator } from '../../auth/provider-resolver.js';
import { AguiSettings } from '../../config/options.js';
import { refusal } from '../../protocol/errors.js';
import type { AguiFrame } from '../../protocol/frame.js';
import { SessionRepository } from '../../sessions/session.repository.js';
import { ranToEnd, type RunRef } from '../../sessions/stored.js';
import { Launch, type LaunchServices } from '../execution/launch.js';
import type { LiveRun } from '../execution/live-run.js';
import { LiveRuns } from '../execution/live-runs.js';
import { checkAnswers } from '../planning/check-answers.js';
import { planRun, type RunPlan } from '../planning/plan.js';
import { ThreadCache } from '../planning/thread-cache.js';
import { ThreadTree } from '../planning/thread-tree.js';
import { readerOf } from '../readers.js';
import { AFTER_ALL, RunFollower } from '../run-follower.js';
import type { RunRequest } from '../run-request.js';
import { threadNotFound } from '../threads/branch-reader.js';
import { ThreadStreams } from '../threads/thread-streams.js';
import { Applicant } from './applicant.js';
import { shuttingDown, WaitingRoom } from './waiting-room.js';

/** Clients stop a run and post the next at once, so a busy thread gets this long before the 409. */
const BUSY_WAIT_MS = 2000;
const CLIENT_LEFT = refusal('run_withdrawn', 'The client left before its run began.');

/** A run that holds the thread. */
interface Occupant extends RunRef {
  runId?: string;
  digest: string;
}

/** Decides what a request gets: a new run, the run that it repeats, a wait, or a refusal. */
@Injectable()
export class Admission implements OnModuleInit {
  private readonly services: LaunchServices;
  private interceptors: Locator<AguiInterceptor>[] = [];

  constructor(
    repository: SessionRepository,
    private readonly settings: AguiSettings,
    private readonly cache: ThreadCache,
    private readonly liveRuns: LiveRuns,
    private readonly room: WaitingRoom,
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
    const local = this.localOccupant(request);
    if (local && repeats(request, local))
      return void this.streams.run(request.caller, request.key, local, 0).subscribe(subscriber);

    const release = this.room.reserve(request.key);
    const applicant = new Applicant(request);
    let run: LiveRun | undefined;
    const onDisconnect = (): void => {
      if (run) run.stop('disconnect');
      else applicant.withdraw(CLIENT_LEFT);
    };
    const attach = (begun: LiveRun): void => {
      run = begun;
      run.onEnd = release;
      run.follow(0).subscribe(subscriber);
      // A withdrawal can come while the first statement is under way.
      if (applicant.cancelled) run.stop('disconnect');
    };
    if (request.onDisconnect === 'cancel') subscriber.add(onDisconnect);

    const turn = this.room.enter(applicant);
    try {
      if (turn) await this.wait(applicant, from(turn));
      (await this.decide(applicant, attach))?.subscribe(subscriber);
    } finally {
      this.room.leave(applicant);
      if (!run) release();
    }
  }

  /** The stream that answers the request, or nothing if a run has begun for it. */
  private async decide(
    applicant: Applicant,
    attach: (run: LiveRun) => void,
  ): Promise<Observable<AguiFrame> | undefined> {
    const { request } = applicant;
    const { key, input, caller, agent } = request;
    // First try the thread as this replica knows it, which makes beginning a run one round trip.
    for (let guess = this.guess(request); ; guess = undefined) {
      const tree = this.localOccupant(request) ?? guess ?? (await this.load(applicant));
      if (!(tree instanceof ThreadTree)) {
        if (repeats(request, tree)) return this.streams.run(caller, key, tree, 0);
        await this.waitForEnd(applicant, tree);
        continue;
      }

      const earlier = tree.newestRun(input.runId);
      if (earlier && ranToEnd(earlier.status) && earlier.opening.request === request.digest) {
        if (guess) continue;
        return this.streams.run(caller, key, { thread: tree.thread!, seq: earlier.seq }, 0);
      }
      try {
        const plan = planRun(tree, request, this.settings, applicant.waited && agent.whenBusy === 'enqueue');
        if ('repeated' in plan)
          return this.streams.snapshots(caller, key, { thread: tree.thread!, ...plan.parent }, input.runId);
        if (await this.launch(applicant, tree, plan, attach)) return undefined;
        // Reading it all again also ends the loop if the store went back in time, as after a restore.
        if (!guess) this.cache.forget(key);
      } catch (error) {
        // A refusal counts only if it holds for the thread as it is stored.
        if (!guess || (error as { code?: string }).code === 'database_unavailable') throw error;
      }
    }
  }

  /** Interceptors and answers get no guess: they should not be called, or refused, for a thread that has moved on. */
  private guess({ key, input }: RunRequest): ThreadTree | undefined {
    if (this.interceptors.length || input.resume?.length) return undefined;
    const looksNew = !input.messages.some(({ role }) => role === 'assistant' || role === 'tool');
    return this.cache.peek(key) ?? (looksNew ? new ThreadTree() : undefined);
  }

  private localOccupant({ key }: RunRequest): Occupant | undefined {
    const run = this.liveRuns.on(key);
    return run && { ...run.writer.lease, runId: run.request.input.runId, digest: run.request.digest };
  }

  private async load(applicant: Applicant): Promise<ThreadTree | Occupant> {
    this.check(applicant);
    const { key } = applicant.request;
    const { tree, active } = await this.cache.load(key);
    // Deleted through another replica. What waited for it must not bring it back.
    if (applicant.waitedOn && applicant.waitedOn !== tree.thread) this.room.withdraw(() => true, threadNotFound(), key);
    this.check(applicant);
    return active
      ? { thread: tree.thread!, seq: active.seq, runId: active.runId, digest: active.opening.request }
      : tree;
  }

  private async launch(
    applicant: Applicant,
    tree: ThreadTree,
    plan: RunPlan,
    attach: (run: LiveRun) => void,
  ): Promise<boolean> {
    const { request } = applicant;
    if (plan.answeredNow.length) await checkAnswers(plan.answeredNow, request.agent.tools);
    const state = request.state?.json ?? (await this.cache.state(tree.thread, plan.stateKey));
    const interceptors: AguiInterceptor[] = [];
    for (const locate of this.interceptors) interceptors.push(await locate(request.caller.request));
    this.check(applicant);

    const launch = new Launch(this.services, request, tree, plan, state, interceptors, attach);
    const begun = launch.start();
    if (interceptors.length) {
      // One that never calls `next` would otherwise hold the thread's line for ever.
      const late = (): Error => new Error('An interceptor neither started nor refused the run.');
      applicant.wait(from(begun), 2 * this.settings.limits.runMs, late).catch((error: unknown) => launch.giveUp(error));
    }
    return begun;
  }

  private async waitForEnd(applicant: Applicant, run: RunRef): Promise<void> {
    this.check(applicant);
    applicant.waitedOn = run.thread;
    if (applicant.request.agent.whenBusy === 'supersede') await this.liveRuns.stop(run);
    await this.wait(applicant, this.follower.follow(run, AFTER_ALL));
  }

  private wait(applicant: Applicant, until: Observable<unknown>): Promise<void> {
    const { agent, caller } = applicant.request;
    applicant.waited = true;
    readerOf(caller)?.keepAlive();
    const busy = (): Error => refusal('thread_busy', 'This thread has a run in progress. Wait for it, or stop it.');
    return applicant.wait(until, agent.whenBusy === 'reject' ? BUSY_WAIT_MS : this.settings.limits.runMs, busy);
  }

  private check(applicant: Applicant): void {
    if (this.liveRuns.isDraining) throw shuttingDown();
    applicant.check();
  }
}

function repeats({ input, digest }: RunRequest, occupant: Occupant): boolean {
  return input.runId === occupant.runId && digest === occupant.digest;
}
