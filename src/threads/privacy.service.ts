import { Injectable, Optional } from '@nestjs/common';
import { InterceptorsService } from '../agents/interceptors.service.js';
import { decisionOf, editsOf, withEdits } from '../approvals/decision-view.js';
import { withExpiry } from '../approvals/decisions.js';
import { completeCaller } from '../auth/caller.js';
import { BlobsService } from '../blobs/blobs.service.js';
import { loadForClient } from '../blobs/stored-messages.js';
import { validated } from '../config/validate.js';
import { readState } from '../history/states.js';
import { ThreadCache } from '../history/thread-cache.js';
import type { AguiUser } from '../interfaces/user.js';
import { AguiException, refusal } from '../protocol/errors.js';
import type { ApprovalRecord, DataSubject, ExportedThread } from '../protocol/views.js';
import { JobQueue } from '../runs/command/job-queue.js';
import { RunsService } from '../runs/runs.service.js';
import type { RecordFilter, StoredApproval } from '../sessions/approval.store.js';
import { SessionRepository } from '../sessions/session.repository.js';
import { latestOf, messagesOf, summaryOf, type ThreadKey } from '../sessions/stored.js';
import type { OwnerFilter } from '../sessions/thread.store.js';
import { ApprovalViews } from './approval-views.js';
import { DataSubjectDto } from './thread.dto.js';

const APPROVALS_PER_READ = 200;

/** What an operator owes a user or a tenant. No route leads here: the app decides who may ask. */
@Injectable()
export class PrivacyService {
  constructor(
    private readonly repository: SessionRepository,
    private readonly runsService: RunsService,
    private readonly blobs: BlobsService,
    private readonly cache: ThreadCache,
    private readonly interceptors: InterceptorsService,
    private readonly approvalViews: ApprovalViews,
    @Optional() private readonly jobs?: JobQueue,
  ) {}

  async erase(subject: DataSubject): Promise<{ threads: number }> {
    const owners = ownersOf(subject);
    // First, since a schedule would make new threads.
    await this.repository.threads.eraseSchedules(owners);
    const threads = await this.runsService.whileStopped(
      owners,
      () => this.repository.runs.running(owners),
      () => this.repository.threads.erase(owners),
    );
    // Second, because a run can add a usage record for as long as its thread exists.
    await this.repository.usage.anonymise(owners);
    await this.repository.approvals.erase(owners);
    this.cache.forgetAll();
    await this.blobs.erase(owners);
    return { threads };
  }

  async *export(subject: DataSubject): AsyncIterable<ExportedThread> {
    const owners = ownersOf(subject);
    const { threads } = this.repository;
    for (let keys = await threads.keys(owners); keys.length; keys = await threads.keys(owners, keys.at(-1))) {
      for (const key of keys) {
        const thread = await this.exportThread(key).catch(skipIfDeleted);
        if (thread) yield thread;
      }
    }
    for await (const approvals of this.approvals({ tenant: owners.tenant, outsideThreadsOf: owners }))
      yield withoutThread(owners, approvals);
  }

  private async *approvals(filter: Omit<RecordFilter, 'limit'>): AsyncIterable<ApprovalRecord[]> {
    const read = (before?: RecordFilter['before']): Promise<StoredApproval[]> =>
      this.repository.approvals.list({ ...filter, limit: APPROVALS_PER_READ, before });
    for (let page = await read(); page.length; page = await read(page.at(-1)))
      yield Promise.all(page.map((each) => this.approvalViews.record(each, filter.outsideThreadsOf?.userId)));
  }

  private async exportThread(key: ThreadKey): Promise<ExportedThread | undefined> {
    const { threads, runs } = this.repository;
    const stored = await runs.load(key);
    if (!stored) return undefined;
    const ref = { threadPk: stored.threadPk, owner: key };
    const state = async (digest?: string): Promise<unknown> => JSON.parse(await readState(threads, ref, digest));
    const owner = { tenant: key.tenant || undefined, userId: key.userId };
    const caller = completeCaller({ user: { id: owner.userId, tenant: owner.tenant } as AguiUser });
    const interrupts = await this.interceptors.shown(caller, key.threadId, stored.interrupts.map(withExpiry));
    const edits = editsOf(interrupts);

    const exported: ExportedThread['runs'] = [];
    for (const { seq, ...summary } of await runs.list(ref)) {
      const run = stored.runs[seq - 1];
      if (!run) break;
      const left = latestOf(run).stateDigest;
      const changed = left !== (run.parent && latestOf(stored.runs[run.parent.seq - 1]).stateDigest);
      exported.push({
        ...summary,
        messages: withEdits(await loadForClient(this.blobs, key, messagesOf(run), '', Infinity), edits),
        progress: run.output?.progress,
        ...(changed && { state: await state(left) }),
      });
    }
    for (const { messages = [], ...summary } of (await this.jobs?.list(ref, true)) ?? [])
      exported.push({ ...summary, messages });
    const newestState = await state(latestOf(stored.runs.at(-1)!).stateDigest);
    const approvals: ApprovalRecord[] = [];
    for await (const page of this.approvals({ tenant: key.tenant, threadPk: ref.threadPk })) approvals.push(...page);
    // Read last, so that a thread which was deleted meanwhile is left out whole.
    const thread = await threads.find(key);
    if (thread?.head.threadPk !== ref.threadPk) return undefined;
    return {
      ...owner,
      ...summaryOf(thread),
      state: newestState,
      runs: exported,
      interrupts: interrupts.map((entry) => ({
        runId: stored.runs[entry.seq - 1].runId!,
        interrupt: entry.interrupt,
        ...decisionOf(entry),
        answer: entry.answer?.payload,
      })),
      ...(approvals.length > 0 && { approvals }),
    };
  }
}

/** An entry of the export for records that belong to none of the subject's threads. */
function withoutThread({ tenant, userId }: OwnerFilter, records: ApprovalRecord[]): ExportedThread {
  // An approver sees the call, and never the thread.
  const approvals = records.map(({ threadId, runId, toolCallId, ...view }) =>
    (userId ?? view.requestedBy) === view.requestedBy ? { ...view, threadId, runId, toolCallId } : view,
  );
  const times = { createdAt: records.at(-1)!.createdAt, updatedAt: records[0].createdAt };
  const blank = { threadId: '', title: '', agent: '', status: 'completed', archived: false, metadata: {} } as const;
  return {
    tenant: tenant || undefined,
    userId: userId ?? '',
    ...blank,
    ...times,
    state: {},
    runs: [],
    interrupts: [],
    approvals,
  };
}

function skipIfDeleted(error: unknown): undefined {
  if (error instanceof AguiException && ['thread_not_found', 'attachment_not_found'].includes(error.code))
    return undefined;
  throw error;
}

function ownersOf(subject: DataSubject): OwnerFilter {
  const { tenant, userId } = validated(new DataSubjectDto(), subject);
  // A user id that came out undefined by mistake must not widen the subject to the whole tenant.
  if (!userId && (!tenant || 'userId' in subject)) throw refusal('invalid_input', 'Name a userId, or only a tenant.');
  return { tenant: tenant ?? '', userId };
}
