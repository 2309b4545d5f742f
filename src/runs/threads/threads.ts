import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { firstValueFrom, merge, timer } from 'rxjs';
import { AguiSettings } from '../../config/options.js';
import { partsOf } from '../../protocol/attachments.js';
import { refusal } from '../../protocol/errors.js';
import { isStorableId } from '../../protocol/input.js';
import type { RunSummary, ThreadList, ThreadSummary, ThreadView } from '../../protocol/views.js';
import { SessionRepository, type StoredThread } from '../../sessions/session.repository.js';
import { latestOf, type RunRef, type ThreadKey, type ThreadOwner } from '../../sessions/stored.js';
import { WaitingRoom } from '../admission/waiting-room.js';
import { LiveRuns } from '../execution/live-runs.js';
import { ThreadCache } from '../planning/thread-cache.js';
import { AFTER_ALL, RunFollower } from '../run-follower.js';
import { stateOf } from '../run-request.js';
import { BranchReader, threadNotFound } from './branch-reader.js';
import type { ThreadChangesDto, ThreadListDto, ThreadQueryDto } from './thread.dto.js';

/** How long a delete gives a run to close its stream properly. After that the run just loses its lease. */
const STOP_WAIT_MS = 2000;

export interface AguiAttachment {
  mimeType: string;
  bytes: Buffer;
}

/** Reads and changes a user's threads. Every query goes by the owner's key, so no other user's can be met. */
@Injectable()
export class Threads {
  constructor(
    private readonly repository: SessionRepository,
    private readonly reader: BranchReader,
    private readonly cache: ThreadCache,
    private readonly liveRuns: LiveRuns,
    private readonly room: WaitingRoom,
    private readonly follower: RunFollower,
    private readonly settings: AguiSettings,
  ) {}

  async list(owner: ThreadOwner, { agent, archived, limit, cursor }: ThreadListDto): Promise<ThreadList> {
    const [time, thread] = cursor?.split('-') ?? [];
    const found = await this.repository.listThreads(owner, {
      agent,
      archived: archived === 'all' ? [false, true] : [archived],
      limit: limit + 1,
      before: cursor ? { updatedAt: new Date(Number(time)).toISOString(), thread } : undefined,
    });
    const last = found.length > limit ? found[limit - 1] : undefined;
    return {
      threads: found.slice(0, limit).map(summaryOf),
      nextCursor: last && `${Date.parse(last.updatedAt)}-${last.thread}`,
    };
  }

  async get(key: ThreadKey, { runId, limit, cursor }: ThreadQueryDto): Promise<ThreadView> {
    const thread = await this.find(key);
    const end = runId === undefined ? { thread: thread.thread, seq: thread.lastSeq } : await this.findRun(key, runId);
    const [seq, cut] = cursor?.split('-').map(Number) ?? [];
    const from = cursor ? { seq, cut } : undefined;
    const page = await this.reader.read(key, end, { limit, from, isNewest: end.seq === thread.lastSeq });
    return {
      ...summaryOf(thread),
      messages: page.messages,
      state: JSON.parse(page.stateJson),
      interrupts: page.interrupts,
      pendingToolCallIds: page.pendingToolCallIds,
      activeRunId: page.tip.status === 'running' ? page.tip.runId : undefined,
      nextCursor: page.older && `${page.older.seq}-${page.older.cut}`,
    };
  }

  async update(key: ThreadKey, { title, archived, state }: ThreadChangesDto): Promise<ThreadSummary> {
    if (state !== undefined) await this.replaceState(key, state);
    const thread = await this.repository.updateThread(key, { title, archived });
    if (!thread) throw threadNotFound();
    return summaryOf(thread);
  }

  async delete(key: ThreadKey): Promise<void> {
    const run = await this.findRun(key);
    this.room.withdraw(() => true, threadNotFound(), key);
    if (run.running) await this.stopBeforeDeleting(run);
    await this.repository.deleteThread(key);
    this.liveRuns.on(key)?.writer.lose('run_lost');
    this.cache.forget(key);
  }

  async stopBeforeDeleting(run: RunRef): Promise<void> {
    await this.liveRuns.stop(run);
    await firstValueFrom(merge(this.follower.follow(run, AFTER_ALL), timer(STOP_WAIT_MS)));
  }

  async runs(key: ThreadKey): Promise<RunSummary[]> {
    return this.repository.listRuns((await this.find(key)).thread);
  }

  async stop(key: ThreadKey, runId?: string): Promise<boolean> {
    const local = this.liveRuns.on(key);
    if (local && (runId ?? local.request.input.runId) === local.request.input.runId) return local.stop('stop');
    const stopped = refusal('run_withdrawn', 'The run was stopped before it began.');
    const withdrawn = this.room.withdraw(({ input }) => input.runId === runId, stopped, key);
    const run = await (withdrawn ? this.repository.findRun(key, runId) : this.findRun(key, runId));
    return (run?.running === true && (await this.liveRuns.stop(run))) || withdrawn;
  }

  async attachment(key: ThreadKey, messageId: string, index: number): Promise<AguiAttachment> {
    const { tree, active } = await this.cache.load(key);
    if (!tree.thread) throw threadNotFound();
    const message = active?.opening.input.find(({ id }) => id === messageId) ?? tree.message(messageId)?.message;
    const part = partsOf(message)[index];
    if (!part || part.type === 'text' || part.source.type !== 'data') {
      throw refusal('attachment_not_found', 'There is no such attachment.');
    }
    return { mimeType: part.source.mimeType, bytes: Buffer.from(part.source.value, 'base64') };
  }

  /** The thread's newest run, or its newest with this id. */
  async findRun(key: ThreadKey, runId?: string): Promise<RunRef & { running: boolean }> {
    const run = runId === undefined || isStorableId(runId) ? await this.repository.findRun(key, runId) : undefined;
    if (run) return run;
    await this.find(key);
    throw refusal('run_not_found', 'The thread has no such run.');
  }

  private async find(key: ThreadKey): Promise<StoredThread> {
    const thread = await this.repository.findThread(key);
    if (!thread) throw threadNotFound();
    return thread;
  }

  /** Finished runs never change, so the new state is an entry of its own at the end of the newest branch. */
  private async replaceState(key: ThreadKey, value: unknown): Promise<void> {
    const state = stateOf(value, this.settings.limits.stateBytes);
    for (let stored: string | undefined; !stored;) {
      const { thread, lastSeq, agent } = await this.find(key);
      const [head] = await this.repository.readBranch(thread, { seq: lastSeq }, 0);
      if (!head) throw threadNotFound();
      if (head.status === 'running')
        throw refusal('thread_busy', 'The state cannot be replaced while a run is in progress.');
      const { interrupts, pendingToolCallIds } = latestOf(head);
      const opening = { request: '', input: [], interrupts, pendingToolCallIds, state: state?.key };
      const parent = { seq: lastSeq };
      stored = await this.repository.begin({
        key,
        thread,
        seq: lastSeq + 1,
        token: randomUUID(),
        agent,
        parent,
        opening,
        state,
      });
    }
  }
}

export function summaryOf({ threadId, title, agent, archived, createdAt, updatedAt }: StoredThread): ThreadSummary {
  return { threadId, title, agent, archived, createdAt, updatedAt };
}
