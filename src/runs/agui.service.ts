import type { AgentCapabilities } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { defer, map, mergeAll, Observable, type OperatorFunction } from 'rxjs';
import { AgentRegistry } from '../agents/agent.registry.js';
import { completeCaller, ownerOf } from '../auth/caller.js';
import type { AguiCaller } from '../interfaces/user.js';
import { RouteOptions } from '../config/options.js';
import { refusal } from '../protocol/errors.js';
import { AguiFrame } from '../protocol/frame.js';
import { isStorableId } from '../protocol/input.js';
import { isRecord } from '../protocol/json.js';
import { legacyTranslator, upgradeLegacyInput } from '../protocol/legacy.js';
import type {
  DataSubject,
  ExportedThread,
  RunSummary,
  ThreadChanges,
  ThreadList,
  ThreadListQuery,
  ThreadQuery,
  ThreadSummary,
  ThreadView,
  UsageQuery,
  UsageRow,
} from '../protocol/views.js';
import { SessionRepository } from '../sessions/session.repository.js';
import type { ThreadKey } from '../sessions/stored.js';
import { Admission } from './admission/admission.js';
import { LiveRuns } from './execution/live-runs.js';
import { AFTER_ALL } from './run-follower.js';
import type { RunOptions } from './run-request.js';
import { RunRequests } from './admission/run-requests.js';
import { threadNotFound } from './threads/branch-reader.js';
import { DataDuties } from './threads/data-duties.js';
import { ThreadStreams } from './threads/thread-streams.js';
import { ThreadChangesDto, ThreadListDto, ThreadQueryDto, validated } from './threads/thread.dto.js';
import { Threads, type AguiAttachment } from './threads/threads.js';

export interface AguiHealth {
  database: boolean;
  draining: boolean;
  activeRuns: number;
}

/** Everything that the routes do, for use in process. Refusals are `AguiException`s; a stream's come first. */
@Injectable()
export class AguiService {
  /** The routes' prefix, without outer slashes. */
  readonly prefix: string;

  constructor(
    private readonly registry: AgentRegistry,
    private readonly requests: RunRequests,
    private readonly admission: Admission,
    private readonly threads: Threads,
    private readonly streams: ThreadStreams,
    private readonly duties: DataDuties,
    private readonly liveRuns: LiveRuns,
    private readonly repository: SessionRepository,
    routes: RouteOptions,
  ) {
    this.prefix = routes.prefix;
  }

  async agents(caller: AguiCaller): Promise<string[]> {
    return this.registry.visibleTo(completeCaller(caller));
  }

  async capabilities(caller: AguiCaller, agent: string): Promise<AgentCapabilities> {
    return (await this.registry.find(agent, completeCaller(caller))).capabilities;
  }

  /** Each subscription is one request, and unsubscribing is a disconnect. `input` is a `RunAgentInput`. */
  run(caller: AguiCaller, agent: string, input: unknown, options: RunOptions = {}): Observable<AguiFrame> {
    const isLegacy = caller.request !== undefined && isRecord(input) && (input.protocolVersion ?? null) === null;
    const frames = new Observable<AguiFrame>((subscriber) => {
      this.requests
        .check(completeCaller(caller), agent, isLegacy ? upgradeLegacyInput(input) : input, options)
        .then((request) => this.admission.admit(request, subscriber))
        .catch((error: unknown) => subscriber.error(error));
    });
    return isLegacy ? frames.pipe(forOlderClients()) : frames;
  }

  async listThreads(caller: AguiCaller, query: ThreadListQuery = {}): Promise<ThreadList> {
    return this.threads.list(ownerOf(completeCaller(caller).user), validated(new ThreadListDto(), query));
  }

  async getThread(caller: AguiCaller, threadId: string, query: ThreadQuery = {}): Promise<ThreadView> {
    return this.threads.get(keyOf(caller, threadId), validated(new ThreadQueryDto(), query));
  }

  async updateThread(caller: AguiCaller, threadId: string, changes: ThreadChanges): Promise<ThreadSummary> {
    return this.threads.update(keyOf(caller, threadId), validated(new ThreadChangesDto(), changes));
  }

  async deleteThread(caller: AguiCaller, threadId: string): Promise<void> {
    return this.threads.delete(keyOf(caller, threadId));
  }

  async listRuns(caller: AguiCaller, threadId: string): Promise<RunSummary[]> {
    return this.threads.runs(keyOf(caller, threadId));
  }

  async attachment(caller: AguiCaller, threadId: string, messageId: string, index: number): Promise<AguiAttachment> {
    return this.threads.attachment(keyOf(caller, threadId), messageId, index);
  }

  /** Snapshots of the newest branch, its live run if any, and what it waits for. */
  threadEvents(caller: AguiCaller, threadId: string): Observable<AguiFrame> {
    return defer(async () => {
      const key = keyOf(caller, threadId);
      return this.streams.snapshots(caller, key, await this.threads.findRun(key));
    }).pipe(mergeAll());
  }

  /** The run's events after the one with the id `after`. */
  runEvents(caller: AguiCaller, threadId: string, runId: string, after: number = 0): Observable<AguiFrame> {
    return defer(async () => {
      if (!Number.isInteger(after) || after < 0)
        throw refusal('invalid_input', 'Last-Event-ID: expected the id of an event.');
      const key = keyOf(caller, threadId);
      return this.streams.run(caller, key, await this.threads.findRun(key, runId), Math.min(after, AFTER_ALL));
    }).pipe(mergeAll());
  }

  /** Stops the run, or whichever is active. False if it had ended. */
  async stop(caller: AguiCaller, threadId: string, runId?: string): Promise<boolean> {
    return this.threads.stop(keyOf(caller, threadId), runId);
  }

  /** Stops the subject's runs, deletes all that is stored of their threads, and anonymises their usage. */
  async erase(subject: DataSubject): Promise<{ threads: number }> {
    return this.duties.erase(subject);
  }

  export(subject: DataSubject): AsyncIterable<ExportedThread> {
    return this.duties.export(subject);
  }

  async usage(query: UsageQuery = {}): Promise<UsageRow[]> {
    return this.duties.usage(query);
  }

  /** Whether this replica can take a run now. */
  async health(): Promise<AguiHealth> {
    const database = await this.repository.ping().then(
      () => true,
      () => false,
    );
    return { database, draining: this.liveRuns.isDraining, activeRuns: this.liveRuns.all().length };
  }
}

function keyOf(caller: AguiCaller, threadId: string): ThreadKey {
  if (typeof threadId !== 'string' || !isStorableId(threadId)) throw threadNotFound();
  return { ...ownerOf(completeCaller(caller).user), threadId };
}

/** Translates a stream for a client that sent no `protocolVersion`. */
export function forOlderClients(): OperatorFunction<AguiFrame, AguiFrame> {
  return (frames) =>
    defer(() => {
      const translate = legacyTranslator();
      return frames.pipe(
        map((frame) => {
          const event = translate(frame.event);
          return event === frame.event ? frame : new AguiFrame(event, frame.id);
        }),
      );
    });
}
