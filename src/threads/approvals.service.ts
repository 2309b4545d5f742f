import { Injectable, Optional } from '@nestjs/common';
import { validate as isUuid } from 'uuid';
import { AgentRegistry } from '../agents/agent.registry.js';
import { decidingRoles, rolesOf } from '../approvals/approvers.js';
import { checkEdit } from '../approvals/edits.js';
import { ownerOf } from '../auth/caller.js';
import type { AguiCaller } from '../interfaces/user.js';
import { APPROVAL_STATUSES } from '../protocol/approval.js';
import { refusal } from '../protocol/errors.js';
import { jsonCopy } from '../protocol/json.js';
import type { ApprovalAnswer, ApprovalList, ApprovalRecord, ApprovalView } from '../protocol/views.js';
import { JobQueue } from '../runs/command/job-queue.js';
import type { ApprovalPage, StoredApproval } from '../sessions/approval.store.js';
import { SessionRepository } from '../sessions/session.repository.js';
import type { Edit } from '../sessions/stored-interrupt.js';
import { NOT_EDITABLE } from '../tools/check-answers.js';
import { ApprovalViews } from './approval-views.js';
import type { ApprovalListDto, ApprovalPageDto, ApprovalRecordQueryDto } from './approval.dto.js';
import { parseTimeCursor, timeCursor } from './time-cursor.js';

type Caller = Required<AguiCaller>;

/** The approvers' inbox, and the record of all approvals. */
@Injectable()
export class ApprovalsService {
  constructor(
    private readonly repository: SessionRepository,
    private readonly agents: AgentRegistry,
    private readonly views: ApprovalViews,
    @Optional() private readonly jobs?: JobQueue,
  ) {}

  list(caller: Caller, query: ApprovalListDto): Promise<ApprovalList> {
    const { user } = caller;
    const filter = { roles: rolesOf(user), statuses: query.status === 'all' ? APPROVAL_STATUSES : [query.status] };
    return pageOf(
      query,
      (page) => this.repository.approvals.inbox(ownerOf(user), { ...filter, ...page }),
      (stored) => this.views.forApprover(caller, stored),
    );
  }

  records(query: ApprovalRecordQueryDto): Promise<ApprovalList<ApprovalRecord>> {
    const { tenant, requestedBy, decidedBy, status, from, to } = query;
    return pageOf(
      query,
      (page) => this.repository.approvals.list({ tenant, requestedBy, decidedBy, status, from, to, ...page }),
      (stored) => this.views.record(stored),
    );
  }

  async get(caller: Caller, id: string): Promise<ApprovalView> {
    return this.views.forApprover(caller, await this.find(caller, id));
  }

  /** Resolves once the decision is committed. A worker then goes on with the run. */
  async decide(caller: Caller, id: string, { approved, reason, editedArgs }: ApprovalAnswer): Promise<ApprovalView> {
    const stored = await this.find(caller, id);
    if (!this.jobs)
      throw refusal('background_unsupported', 'A decision needs AguiWorkersModule, from nestjs-agui/workers.');
    const edit =
      approved && editedArgs
        ? { editedArgs: jsonCopy(editedArgs), shownArgs: (await this.views.forApprover(caller, stored)).args }
        : undefined;
    const problem = edit && stored.status === 'pending' && (await this.editProblem(stored, edit));
    if (problem) throw refusal('invalid_answer', `editedArgs: ${problem}.`);
    const decided = await this.jobs.decide(stored, {
      status: approved ? 'approved' : 'denied',
      decidedBy: caller.user.id,
      decidedAs: decidingRoles(caller.user, stored),
      reason,
      ...edit,
    });
    if (!decided)
      throw refusal('answer_too_late', 'This approval is no longer pending, so the answer changed nothing.');
    return this.views.forApprover(caller, decided);
  }

  /** An approval that is not the caller's to decide looks like none. */
  private async find({ user }: Caller, id: string): Promise<StoredApproval> {
    const [stored] = isUuid(id) ? await this.repository.approvals.find(ownerOf(user).tenant, [id]) : [];
    if (!stored || !decidingRoles(user, stored).length)
      throw refusal('approval_not_found', 'There is no such approval.');
    return stored;
  }

  /** The tool's guards and `needsApproval` judge the edit later, in the run, since they need the thread's owner. */
  private async editProblem(
    { id, owner, agent, tool: name, request }: StoredApproval,
    edit: Edit,
  ): Promise<string | undefined> {
    const tool = request?.editable ? this.agents.tool(agent, name!) : undefined;
    if (!tool) return NOT_EDITABLE;
    // Only the thread has the values that the record hides. Without it, the decision comes too late anyway.
    const { threads } = this.repository;
    const thread = await threads.find({ ...owner, threadId: request!.threadId! });
    const pending = thread ? await threads.interrupts(thread.head, []) : [];
    const entry = pending.find(({ interrupt }) => interrupt.id === id);
    return entry && (await checkEdit(entry, edit, tool.schema)).problem;
  }
}

async function pageOf<View>(
  { limit, cursor }: ApprovalPageDto,
  read: (page: ApprovalPage) => Promise<StoredApproval[]>,
  show: (stored: StoredApproval) => Promise<View>,
): Promise<ApprovalList<View>> {
  const position = cursor ? parseTimeCursor(cursor) : undefined;
  const before = position && { createdAt: position[0], id: position[1] };
  const found = await read({ limit: limit + 1, before });
  const last = found.length > limit ? found[limit - 1] : undefined;
  return {
    approvals: await Promise.all(found.slice(0, limit).map(show)),
    nextCursor: last && timeCursor(last.createdAt, last.id),
  };
}
