import { randomUUID } from 'node:crypto';
import { Injectable, Optional } from '@nestjs/common';
import { InterceptorsService } from '../agents/interceptors.service.js';
import { BlobsService } from '../blobs/blobs.service.js';
import { loadForClient } from '../blobs/stored-messages.js';
import { AguiSettings } from '../config/options.js';
import { BranchReader } from '../history/branch-reader.js';
import { formatCursor, parseCursor } from '../history/page-cursor.js';
import { stateOf } from '../history/states.js';
import { ThreadCache } from '../history/thread-cache.js';
import type { ValueSource } from '../interfaces/interceptor.js';
import type { AguiCaller } from '../interfaces/user.js';
import { refusal, threadNotFound } from '../protocol/errors.js';
import { threadUrl } from '../protocol/message-values.js';
import { checkMetadataChanges, updatedMetadata } from '../protocol/thread-metadata.js';
import type { RunSummary, ThreadList, ThreadSummary, ThreadView } from '../protocol/views.js';
import { JobQueue } from '../runs/command/job-queue.js';
import { RunsService } from '../runs/runs.service.js';
import { SessionRepository } from '../sessions/session.repository.js';
import {
  latestOf,
  summaryOf,
  type RunOutput,
  type StoredThread,
  type ThreadKey,
  type ThreadOwner,
} from '../sessions/stored.js';
import type { ThreadUpdate } from '../sessions/thread.store.js';
import { listThreads } from './thread-list.js';
import type { ThreadChangesDto, ThreadListDto, ThreadQueryDto } from './thread.dto.js';

/** Reads and changes a user's threads. Every query goes by the owner's key, so no other user's can be met. */
@Injectable()
export class ThreadsService {
  constructor(
    private readonly repository: SessionRepository,
    private readonly branches: BranchReader,
    private readonly cache: ThreadCache,
    private readonly runsService: RunsService,
    private readonly interceptors: InterceptorsService,
    private readonly blobs: BlobsService,
    private readonly settings: AguiSettings,
    @Optional() private readonly jobs?: JobQueue,
  ) {}

  list(owner: ThreadOwner, query: ThreadListDto): Promise<ThreadList> {
    return listThreads(this.repository.threads, owner, query);
  }

  async get(
    caller: Required<AguiCaller>,
    key: ThreadKey,
    { runId, limit, cursor }: ThreadQueryDto,
    basePath: string,
  ): Promise<ThreadView> {
    const thread = await this.find(key);
    const end = runId === undefined ? thread.head : await this.runsService.find(key, runId);
    const page = await this.branches.read(caller, key.threadId, end, {
      limit,
      from: cursor ? parseCursor(cursor) : undefined,
    });
    return {
      ...summaryOf(thread),
      messages: await loadForClient(this.blobs, key, page.messages, threadUrl(basePath, key.threadId)),
      ...page.details,
      state: JSON.parse(page.stateJson),
      interrupts: page.interrupts,
      pendingToolCallIds: page.pendingToolCallIds,
      activeRunId: page.tip.status === 'running' ? page.tip.runId : undefined,
      nextCursor: page.older && formatCursor(page.older),
    };
  }

  /** Applies a client's changes. */
  async update(caller: Required<AguiCaller>, key: ThreadKey, changes: ThreadChangesDto): Promise<ThreadSummary> {
    const intercepted = async <T>(kind: ValueSource['kind'], value: T): Promise<T> =>
      value === undefined ? value : ((await this.interceptors.interceptValue(caller, key.threadId, kind, value)) as T);
    const sent = changes.metadata === undefined ? undefined : checkMetadataChanges(changes.metadata);
    const [state, title] = [await intercepted('state', changes.state), await intercepted('title', changes.title)];
    const metadata =
      sent && ({ by: 'client', changes: checkMetadataChanges(await intercepted('metadata', sent)) } as const);
    if (state !== undefined) {
      // Metadata that will be refused must not first replace the state.
      if (metadata) updatedMetadata(await this.find(key), metadata);
      await this.replaceState(key, state);
    }
    return this.store(key, { title, archived: changes.archived, metadata });
  }

  /** Applies the app's changes, whose keys a client then cannot change. */
  async setMetadata(key: ThreadKey, changes: unknown): Promise<ThreadSummary> {
    return this.store(key, { metadata: { by: 'app', changes: checkMetadataChanges(changes) } });
  }

  /** The assistant messages, whole, and the result of a run that has ended. */
  async output(key: ThreadKey, runId: string): Promise<Pick<RunOutput, 'messages' | 'result'>> {
    const ref = await this.runsService.find(key, runId);
    const [run] = await this.repository.runs.branch(ref, { seq: ref.seq }, 0);
    if (!run) throw threadNotFound();
    const said = run.output?.messages.filter(({ role }) => role === 'assistant') ?? [];
    return { messages: await loadForClient(this.blobs, key, said, '', Infinity), result: run.output?.result };
  }

  async delete(key: ThreadKey): Promise<void> {
    await this.runsService.whileStopped(
      key,
      async () => [await this.runsService.find(key)].filter(({ running }) => running),
      () => this.repository.threads.delete(key),
    );
    this.cache.forget(key);
    await this.blobs.sweepNow(key);
  }

  async runs(key: ThreadKey): Promise<RunSummary[]> {
    const { head } = await this.find(key);
    // The queue comes first, so that a run which begins meanwhile is not missed.
    const queued = (await this.jobs?.list(head)) ?? [];
    const begun = (await this.repository.runs.list(head)).map(({ seq: _seq, ...summary }) => summary);
    const hasBegun = (run: RunSummary): boolean =>
      run.status === 'queued' &&
      begun.some(({ runId, startedAt }) => runId === run.runId && startedAt >= run.startedAt);
    return [...begun, ...queued.filter((run) => !hasBegun(run))];
  }

  private async store(key: ThreadKey, update: ThreadUpdate): Promise<ThreadSummary> {
    const thread = await this.repository.threads.update(key, update);
    if (!thread) throw threadNotFound();
    return summaryOf(thread);
  }

  private async find(key: ThreadKey): Promise<StoredThread> {
    const thread = await this.repository.threads.find(key);
    if (!thread) throw threadNotFound();
    return thread;
  }

  /** Finished runs never change, so the new state is an entry of its own at the end of the newest branch. */
  private async replaceState(key: ThreadKey, value: unknown): Promise<void> {
    const { runs } = this.repository;
    const state = stateOf(value, this.settings.limits.stateBytes);
    for (let isStored = false; !isStored;) {
      const { head, agent } = await this.find(key);
      const parent = { seq: head.seq };
      const [newest] = await runs.branch(head, parent, 0);
      if (!newest) throw threadNotFound();
      if (newest.status === 'running')
        throw refusal('thread_busy', 'The state cannot be replaced while a run is in progress.');
      const { pendingToolCallIds } = latestOf(newest);
      const input = { requestDigest: '', messages: [], pendingToolCallIds, stateDigest: state?.digest };
      const lease = { ...head, seq: head.seq + 1, uid: randomUUID(), token: randomUUID() };
      isStored = await runs.begin({ key, lease, headUid: head.uid, agent, parent, input, state, interrupts: [] });
    }
  }
}
