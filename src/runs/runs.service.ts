import { Injectable } from '@nestjs/common';
import { ApplicationConfig } from '@nestjs/core';
import { defer, firstValueFrom, merge, mergeAll, Observable, timer } from 'rxjs';
import { AguiSettings, RouteOptions } from '../config/options.js';
import type { StreamReader } from '../interfaces/stream-reader.js';
import type { AguiCaller } from '../interfaces/user.js';
import { refusal, threadNotFound } from '../protocol/errors.js';
import type { AguiFrame } from '../protocol/frame.js';
import { isStorableId } from '../protocol/input.js';
import { SessionRepository } from '../sessions/session.repository.js';
import type { RunRef, ThreadKey } from '../sessions/stored.js';
import { ActiveRuns } from './active/active-runs.js';
import { RunQueue } from './active/run-queue.js';
import type { RunOptions } from './command/run-command.js';
import { APPROVED_CALL_GRACE_MS, RunControl } from './command/run-control.js';
import { RunRequestValidator } from './command/run-request.validator.js';
import { RunExecutor } from './execution/run.executor.js';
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
        if ((options.onDisconnect ?? this.settings.onDisconnect) === 'cancel')
          subscriber.add(() => control.stop('disconnect'));
        const { kind, run } = await this.executor.submit(command, scope, control);
        const audience = { caller, threadId: command.key.threadId, basePath, reader };
        if (kind === 'snapshots') this.streams.snapshots(audience, run, command.input.runId).subscribe(subscriber);
        else {
          const live = kind === 'begun' ? this.activeRuns.find(run)?.follow(0) : undefined;
          (live ?? this.streams.run(audience, run, 0)).subscribe(subscriber);
        }
      };
      submitAndFollow().catch((error: unknown) => subscriber.error(error));
    });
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
      const run = await this.find(key, runId);
      return this.streams.run(this.audience(caller, key, reader), run, Math.min(after, AFTER_ALL));
    }).pipe(mergeAll());
  }

  /** Stops the run with this id, queued or in progress, or else whichever is in progress. False if it had ended. */
  async stop(key: ThreadKey, runId?: string): Promise<boolean> {
    const local = this.activeRuns.on(key);
    if (local && (runId ?? local.command.input.runId) === local.command.input.runId) return local.stop('stop');
    const withdrawn = this.queue.withdraw('stop', ({ command }) => command.input.runId === runId, key);
    const run = await (withdrawn ? this.repository.runs.find(key, runId) : this.find(key, runId));
    return (run?.running === true && (await this.activeRuns.stop(run, 'stop'))) || withdrawn;
  }

  /** Ends the queued commands that match and these runs, deletes, and takes the lease from any run that is left. */
  async whileStopped<T>(
    matches: (key: ThreadKey) => boolean,
    running: () => Promise<RunRef[]>,
    deletion: () => Promise<T>,
  ): Promise<T> {
    this.queue.withdraw('deleted', ({ command }) => matches(command.key));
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
