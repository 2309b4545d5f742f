import { Injectable } from '@nestjs/common';
import { ApplicationConfig } from '@nestjs/core';
import { defer, firstValueFrom, merge, mergeAll, Observable, tap, timer, type Subscriber } from 'rxjs';
import { AguiSettings, RouteOptions } from '../config/options.js';
import type { StreamReader } from '../interfaces/stream-reader.js';
import type { AguiCaller } from '../interfaces/user.js';
import { asOneRun } from '../protocol/attempts.js';
import { refusal, threadNotFound } from '../protocol/errors.js';
import type { AguiFrame } from '../protocol/frame.js';
import { isStorableId } from '../protocol/input.js';
import type { RunIds } from '../protocol/run-events.js';
import { isClosing } from '../protocol/stream-rules.js';
import type { CancelReason } from '../protocol/views.js';
import { SessionRepository } from '../sessions/session.repository.js';
import type { RunRef, ThreadKey } from '../sessions/stored.js';
import type { OwnerFilter } from '../sessions/thread.store.js';
import { ActiveRuns } from './active/active-runs.js';
import { RunQueue } from './active/run-queue.js';
import { timeOf } from './command/due-time.js';
import type { RunCommand, RunOptions, RunScope, StartOptions } from './command/run-command.js';
import { APPROVED_CALL_GRACE_MS, RunControl } from './command/run-control.js';
import { RunRequestValidator } from './command/run-request.validator.js';
import { RunExecutor } from './execution/run.executor.js';
import { QueuedRunsService } from './queued-runs.service.js';
import { AFTER_ALL, RunFollower } from './streaming/run-follower.js';
import { ThreadStreams, type Audience } from './streaming/thread-streams.js';

/** How long a deletion gives a run to close its stream: as long as a stop can take, and time to commit. */
const DELETE_WAIT_MS = APPROVED_CALL_GRACE_MS + 2000;

type Caller = Required<AguiCaller>;

/** Submits, follows and stops runs. */
@Injectable()
export class RunsService {
  private defaultBasePath?: string;

  constructor(
    private readonly validator: RunRequestValidator,
    private readonly executor: RunExecutor,
    private readonly streams: ThreadStreams,
    private readonly follower: RunFollower,
    private readonly activeRuns: ActiveRuns,
    private readonly queue: RunQueue,
    private readonly queued: QueuedRunsService,
    private readonly repository: SessionRepository,
    private readonly settings: AguiSettings,
    private readonly routes: RouteOptions,
    private readonly application: ApplicationConfig,
  ) {}

  /** Submits a request, then follows the run that answers it. Unsubscribing is a disconnect. */
  run(caller: Caller, agent: string, body: unknown, options: RunOptions, reader?: StreamReader): Observable<AguiFrame> {
    return new Observable((subscriber) => {
      const control = new RunControl(() => reader?.keepAlive?.());
      const submitAndFollow = async (): Promise<void> => {
        const basePath = this.basePath(reader);
        const { command, scope } = await this.validator.validate(caller, agent, body, options, basePath);
        const cancels = (options.onDisconnect ?? this.settings.onDisconnect) === 'cancel';
        const audience = { caller, threadId: command.key.threadId, basePath, reader };
        if (scope.agent.durable) return this.runDurably(command, scope, control, audience, cancels, subscriber);
        if (cancels) subscriber.add(() => control.stop('disconnect'));
        const { kind, run } = await this.executor.submit(command, scope, control);
        if (kind === 'snapshots') this.streams.snapshots(audience, run, command.input.runId).subscribe(subscriber);
        else {
          const live = kind === 'begun' ? this.activeRuns.find(run)?.follow(0) : undefined;
          (live ?? this.streams.run(audience, run, 0)).subscribe(subscriber);
        }
      };
      submitAndFollow().catch((error: unknown) => subscriber.error(error));
    });
  }

  /** Stores a request for a worker. */
  async start(
    caller: Caller,
    agent: string,
    body: unknown,
    { at, ...options }: StartOptions,
    reader?: StreamReader,
  ): Promise<RunIds> {
    const due = timeOf(at);
    const { command, scope } = await this.validator.validate(caller, agent, body, options, this.basePath(reader));
    await this.queued.add(command, scope, due);
    return { threadId: command.key.threadId, runId: command.input.runId };
  }

  /** The newest branch as snapshots, and its run if that is in progress. */
  threadEvents(caller: Caller, key: ThreadKey, reader?: StreamReader): Observable<AguiFrame> {
    const audience = this.audience(caller, key, reader);
    return defer(async () => this.streams.snapshots(audience, await this.find(key))).pipe(mergeAll());
  }

  events(caller: Caller, key: ThreadKey, runId: string, after: number, reader?: StreamReader): Observable<AguiFrame> {
    return defer(async () => {
      if (!Number.isInteger(after) || after < 0)
        throw refusal('invalid_input', 'Last-Event-ID: expected the id of an event.');
      const frames = await this.follow(this.audience(caller, key, reader), key, runId, Math.min(after, AFTER_ALL));
      // Only a stream that has had all of the run knows what its reader has open.
      return after ? frames : frames.pipe(asOneRun());
    }).pipe(mergeAll());
  }

  /** Stops the run with this id, queued or in progress, or else whichever is in progress. False if it had ended. */
  async stop(key: ThreadKey, runId?: string, reason: CancelReason = 'stop'): Promise<boolean> {
    const local = this.activeRuns.on(key);
    if (local && (runId ?? local.command.input.runId) === local.command.input.runId)
      return this.activeRuns.stop(local.lease, reason);
    const withdrawn = this.queue.withdraw(reason, ({ command }) => command.input.runId === runId, key);
    // The queue comes first, since a run that leaves it meanwhile is then found among those that have begun.
    const queued = runId === undefined ? undefined : await this.queued.find(key, runId);
    if (queued && !queued.closing && (await this.queued.jobs!.cancel(key, runId!, reason))) return true;
    const run = await (withdrawn || queued ? this.repository.runs.find(key, runId) : this.find(key, runId));
    return (run?.running === true && (await this.activeRuns.stop(run, reason))) || withdrawn;
  }

  /** Ends what waits on the threads and what runs there, deletes, and takes the lease from any run that is left. */
  async whileStopped<T>(
    threads: OwnerFilter & { threadId?: string },
    running: () => Promise<RunRef[]>,
    deletion: () => Promise<T>,
  ): Promise<T> {
    const matches = ({ tenant, userId, threadId }: ThreadKey): boolean =>
      tenant === threads.tenant && userId === (threads.userId ?? userId) && threadId === (threads.threadId ?? threadId);
    this.queue.withdraw('deleted', ({ command }) => matches(command.key));
    // Before the runs are stopped, since workers would fill the places that those leave.
    await this.queued.jobs?.discard(threads);
    const runs = await running();
    await Promise.all(
      runs.map(async (run) => {
        await this.activeRuns.stop(run, 'deleted');
        await firstValueFrom(merge(this.follower.follow(run, AFTER_ALL), timer(DELETE_WAIT_MS)));
      }),
    );
    const result = await deletion();
    for (const run of runs) this.activeRuns.find(run)?.keeper.lose('thread_not_found');
    return result;
  }

  /** The thread's newest run, or its newest with this id. */
  async find(key: ThreadKey, runId?: string): Promise<RunRef & { running: boolean }> {
    const { runs, threads } = this.repository;
    const run = runId === undefined || isStorableId(runId) ? await runs.find(key, runId) : undefined;
    if (run) return run;
    throw (await threads.find(key)) ? refusal('run_not_found', 'The thread has no such run.') : threadNotFound();
  }

  /** A durable run can wait in the workers' queue and move between replicas, so it is followed through the store. */
  private async runDurably(
    command: RunCommand,
    scope: RunScope,
    control: RunControl,
    audience: Audience,
    cancels: boolean,
    subscriber: Subscriber<AguiFrame>,
  ): Promise<void> {
    const { key, input } = command;
    let isOwn = false;
    const disconnect = (): void => {
      // A shutdown cuts connections too, and the run is meant to outlive it.
      if (this.activeRuns.isDraining) return;
      if (isOwn) this.stop(key, input.runId, 'disconnect').catch(() => undefined);
      else if (!control.begun) control.stop('disconnect');
    };
    if (cancels) subscriber.add(disconnect);
    let frames: Observable<AguiFrame>;
    if (scope.agent.whenBusy === 'enqueue' && (await this.queued.jobs!.isBusy(key))) {
      isOwn = await this.queued.add(command, scope);
      frames = await this.follow(audience, key, input.runId, 0);
    } else {
      const { kind, run } = await this.executor.submit(command, scope, control);
      isOwn = kind === 'begun';
      frames =
        kind === 'snapshots' ? this.streams.snapshots(audience, run, input.runId) : this.streams.run(audience, run, 0);
    }
    if (cancels && subscriber.closed) return disconnect();
    if (cancels) subscriber.add(this.activeRuns.relay());
    frames
      .pipe(
        asOneRun(),
        tap(({ event }) => (isOwn &&= !isClosing(event))),
      )
      .subscribe(subscriber);
  }

  private async follow(
    audience: Audience,
    key: ThreadKey,
    runId: string,
    after: number,
  ): Promise<Observable<AguiFrame>> {
    const begun = async (): Promise<Observable<AguiFrame>> =>
      this.streams.run(audience, await this.find(key, runId), after);
    const queued = await this.queued.find(key, runId);
    // The id of a run that ended in the queue can have been used again.
    if (!queued || (queued.closing && (await this.repository.runs.find(key, runId)))) return begun();
    audience.reader?.keepAlive?.();
    return this.queued.follow(key, runId, queued, defer(begun).pipe(mergeAll()));
  }

  private audience(caller: Caller, { threadId }: ThreadKey, reader: StreamReader | undefined): Audience {
    return { caller, threadId, reader, basePath: this.basePath(reader) };
  }

  /** The path of the module's routes, for links. */
  basePath(reader: StreamReader | undefined): string {
    const segments = (): string[] => `${this.application.getGlobalPrefix()}/${this.routes.prefix}`.split('/');
    return (
      reader?.basePath ??
      (this.defaultBasePath ??= segments()
        .map((each) => each && `/${each}`)
        .join(''))
    );
  }
}
