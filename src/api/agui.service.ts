import type { AgentCapabilities } from '@ag-ui/core';
import { Injectable, Optional } from '@nestjs/common';
import { defer, map, type Observable, type OperatorFunction } from 'rxjs';
import { AgentRegistry } from '../agents/agent.registry.js';
import { completeCaller, ownerOf } from '../auth/caller.js';
import { RouteOptions } from '../config/options.js';
import { validated } from '../config/validate.js';
import type { StreamReader } from '../interfaces/stream-reader.js';
import type { AguiCaller } from '../interfaces/user.js';
import { threadNotFound } from '../protocol/errors.js';
import { AguiFrame } from '../protocol/frame.js';
import { isStorableId } from '../protocol/input.js';
import { isRecord } from '../protocol/json.js';
import { legacyTranslator, upgradeLegacyInput } from '../protocol/legacy.js';
import type {
  ApprovalAnswer,
  ApprovalList,
  ApprovalListQuery,
  ApprovalRecord,
  ApprovalRecordQuery,
  ApprovalView,
  DataSubject,
  ExportedThread,
  MetadataChanges,
  QueueHealth,
  RunSummary,
  ThreadChanges,
  ThreadList,
  ThreadListQuery,
  ThreadQuery,
  ThreadSummary,
  ThreadView,
  Upload,
  UsageQuery,
  UsageRow,
} from '../protocol/views.js';
import { ActiveRuns } from '../runs/active/active-runs.js';
import { JobQueue } from '../runs/command/job-queue.js';
import type { RunOptions, StartOptions } from '../runs/command/run-command.js';
import { RunsService } from '../runs/runs.service.js';
import { SessionRepository } from '../sessions/session.repository.js';
import type { ThreadKey } from '../sessions/stored.js';
import { ApprovalAnswerDto, ApprovalListDto, ApprovalRecordQueryDto } from '../threads/approval.dto.js';
import { ApprovalsService } from '../threads/approvals.service.js';
import { AttachmentsService, type AguiAttachment, type AguiFile } from '../threads/attachments.service.js';
import { PrivacyService } from '../threads/privacy.service.js';
import { ThreadChangesDto, ThreadListDto, ThreadQueryDto, UsageQueryDto } from '../threads/thread.dto.js';
import { ThreadsService } from '../threads/threads.service.js';
import { Invoker, type Invocation, type InvokeOptions } from './invocation.js';

export interface AguiHealth {
  database: boolean;
  draining: boolean;
  activeRuns: number;
  /** Present with `AguiWorkersModule`, while the database answers. */
  queue?: QueueHealth;
}

/** Everything that the routes do, for use in process. Refusals are `AguiException`s; a stream's come first. */
@Injectable()
export class AguiService {
  /** The routes' prefix, without outer slashes. */
  readonly prefix: string;

  constructor(
    private readonly registry: AgentRegistry,
    private readonly runs: RunsService,
    private readonly invoker: Invoker,
    private readonly threads: ThreadsService,
    private readonly attachments: AttachmentsService,
    private readonly approvals: ApprovalsService,
    private readonly privacy: PrivacyService,
    private readonly activeRuns: ActiveRuns,
    private readonly repository: SessionRepository,
    routes: RouteOptions,
    @Optional() private readonly jobs?: JobQueue,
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
  run(
    caller: AguiCaller,
    agent: string,
    input: unknown,
    options: RunOptions = {},
    reader?: StreamReader,
  ): Observable<AguiFrame> {
    const isLegacy = isFromOlderClient(caller, input);
    const frames = defer(() =>
      this.runs.run(completeCaller(caller), agent, isLegacy ? upgradeLegacyInput(input) : input, options, reader),
    );
    return isLegacy ? frames.pipe(forOlderClients()) : frames;
  }

  /** Queues a run for a worker, and resolves once that is stored. Needs `AguiWorkersModule`. */
  async start(
    caller: AguiCaller,
    agent: string,
    input: unknown,
    options: StartOptions = {},
    reader?: StreamReader,
  ): Promise<{ threadId: string; runId: string }> {
    const body = isFromOlderClient(caller, input) ? upgradeLegacyInput(input) : input;
    return this.runs.start(completeCaller(caller), agent, body, options, reader);
  }

  /** Runs one turn to its end. A run that fails, or a result that does not fit, rejects with an `AguiInvokeError`. */
  async invoke<Result = unknown>(
    caller: AguiCaller,
    agent: string,
    text: string,
    options: InvokeOptions<Result> = {},
  ): Promise<Invocation<Result>> {
    return this.invoker.invoke(completeCaller(caller), agent, text, options);
  }

  async listThreads(caller: AguiCaller, query: ThreadListQuery = {}): Promise<ThreadList> {
    return this.threads.list(ownerOf(completeCaller(caller).user), validated(new ThreadListDto(), query));
  }

  async getThread(
    caller: AguiCaller,
    threadId: string,
    query: ThreadQuery = {},
    reader?: StreamReader,
  ): Promise<ThreadView> {
    const page = validated(new ThreadQueryDto(), query);
    return this.threads.get(completeCaller(caller), keyOf(caller, threadId), page, this.runs.basePath(reader));
  }

  async updateThread(caller: AguiCaller, threadId: string, changes: ThreadChanges): Promise<ThreadSummary> {
    return this.threads.update(
      completeCaller(caller),
      keyOf(caller, threadId),
      validated(new ThreadChangesDto(), changes),
    );
  }

  /** Sets metadata as the app. Unlike the keys of `updateThread`, a client cannot change these. */
  async setThreadMetadata(caller: AguiCaller, threadId: string, changes: MetadataChanges): Promise<ThreadSummary> {
    return this.threads.setMetadata(keyOf(caller, threadId), changes);
  }

  async deleteThread(caller: AguiCaller, threadId: string): Promise<void> {
    return this.threads.delete(keyOf(caller, threadId));
  }

  async listRuns(caller: AguiCaller, threadId: string): Promise<RunSummary[]> {
    return this.threads.runs(keyOf(caller, threadId));
  }

  /** Stores a file for a later message of the caller's. */
  async upload(caller: AguiCaller, file: AguiFile, reader?: StreamReader): Promise<Upload> {
    return this.attachments.upload(ownerOf(completeCaller(caller).user), file, this.runs.basePath(reader));
  }

  async attachment(caller: AguiCaller, threadId: string, messageId: string, index: number): Promise<AguiAttachment> {
    return this.attachments.download(keyOf(caller, threadId), messageId, index);
  }

  /** Snapshots of the newest branch, then its live run, what it waits for, or how it ended. */
  threadEvents(caller: AguiCaller, threadId: string, reader?: StreamReader): Observable<AguiFrame> {
    return defer(() => this.runs.threadEvents(completeCaller(caller), keyOf(caller, threadId), reader));
  }

  /** The run's events after the one with the id `after`. */
  runEvents(
    caller: AguiCaller,
    threadId: string,
    runId: string,
    after: number = 0,
    reader?: StreamReader,
  ): Observable<AguiFrame> {
    return defer(() => this.runs.events(completeCaller(caller), keyOf(caller, threadId), runId, after, reader));
  }

  /** Stops the run, or whichever is active. False if it had ended. */
  async stop(caller: AguiCaller, threadId: string, runId?: string): Promise<boolean> {
    return this.runs.stop(keyOf(caller, threadId), runId);
  }

  /** The approvals that the caller may decide, newest first. */
  async listApprovals(caller: AguiCaller, query: ApprovalListQuery = {}): Promise<ApprovalList> {
    return this.approvals.list(completeCaller(caller), validated(new ApprovalListDto(), query));
  }

  async getApproval(caller: AguiCaller, id: string): Promise<ApprovalView> {
    return this.approvals.get(completeCaller(caller), id);
  }

  /** Resolves once the decision is committed. The run then goes on in a worker. */
  async decideApproval(caller: AguiCaller, id: string, answer: ApprovalAnswer): Promise<ApprovalView> {
    return this.approvals.decide(completeCaller(caller), id, validated(new ApprovalAnswerDto(), answer));
  }

  /** The record of a tenant's approvals, newest first. No route leads here: the app decides who may ask. */
  async approvalRecords(query: ApprovalRecordQuery = {}): Promise<ApprovalList<ApprovalRecord>> {
    return this.approvals.records(validated(new ApprovalRecordQueryDto(), query));
  }

  /** Stops the subject's runs, deletes all that is stored of their threads, and anonymises their usage. */
  async erase(subject: DataSubject): Promise<{ threads: number }> {
    return this.privacy.erase(subject);
  }

  export(subject: DataSubject): AsyncIterable<ExportedThread> {
    return this.privacy.export(subject);
  }

  async usage(query: UsageQuery = {}): Promise<UsageRow[]> {
    return this.repository.usage.query(validated(new UsageQueryDto(), query));
  }

  /** Whether this replica can take a run now. */
  async health(): Promise<AguiHealth> {
    const database = await this.repository.ping().then(
      () => true,
      () => false,
    );
    const queue = database ? await this.jobs?.health().catch(() => undefined) : undefined;
    return {
      database,
      draining: this.activeRuns.isDraining,
      activeRuns: this.activeRuns.all().length,
      ...(queue && { queue }),
    };
  }
}

function isFromOlderClient({ request }: AguiCaller, input: unknown): input is Record<string, unknown> {
  return request !== undefined && isRecord(input) && (input.protocolVersion ?? null) === null;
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
