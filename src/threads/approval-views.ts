import { Injectable } from '@nestjs/common';
import { AgentRegistry } from '../agents/agent.registry.js';
import { InterceptorsService } from '../agents/interceptors.service.js';
import { completeCaller } from '../auth/caller.js';
import type { AguiCaller, AguiUser } from '../interfaces/user.js';
import type { Approval } from '../protocol/approval.js';
import type { ApprovalRecord, ApprovalView } from '../protocol/views.js';
import type { StoredApproval } from '../sessions/approval.store.js';

type Content = Pick<ApprovalView, 'args' | 'reason' | 'editedArgs'>;

/** Approvals as people may see them, after the app's interceptors. */
@Injectable()
export class ApprovalViews {
  constructor(
    private readonly agents: AgentRegistry,
    private readonly interceptors: InterceptorsService,
  ) {}

  /** Has nothing of the thread. */
  async forApprover(caller: Required<AguiCaller>, stored: StoredApproval): Promise<ApprovalView> {
    const view = viewOf(stored, await this.content(caller, stored));
    const tool = view.editable && view.status === 'pending' ? this.agents.tool(view.agent, view.tool!) : undefined;
    return { ...view, parameters: tool?.parameters };
  }

  /** For the app itself. Interceptors get the requester as the user, unless it is for the export of the decider. */
  async record(stored: StoredApproval, exportOf?: string): Promise<ApprovalRecord> {
    const { threadId, runId, toolCallId } = stored.request ?? {};
    const tenant = stored.owner.tenant || undefined;
    const isForDecider = exportOf !== undefined && exportOf !== stored.owner.userId;
    const reader = isForDecider ? { id: exportOf, roles: stored.decidedAs } : { id: stored.owner.userId };
    const user = { ...reader, tenant } as AguiUser;
    const content = stored.request ? await this.content(completeCaller({ user }), stored) : {};
    return { ...viewOf(stored, content), tenant, threadId, runId, toolCallId };
  }

  private async content(caller: Required<AguiCaller>, stored: StoredApproval): Promise<Content> {
    const { request, status, reason, editedArgs } = stored;
    if (!request) return {};
    const shown = (kind: 'arguments' | 'answer', value: unknown): Promise<unknown> =>
      this.interceptors.interceptValue(caller, request.threadId!, kind, structuredClone(value));
    const hasWords = reason !== undefined || editedArgs !== undefined;
    const answer = hasWords
      ? await shown('answer', { approved: status === 'approved', reason, editedArgs })
      : undefined;
    const { reason: shownReason, editedArgs: shownEdit } = (answer ?? {}) as Partial<Approval>;
    const args = request.args === undefined ? undefined : await shown('arguments', request.args);
    return { args, reason: shownReason, editedArgs: shownEdit };
  }
}

function viewOf(stored: StoredApproval, content: Content): ApprovalView {
  const { id, agent, approvers, request, decidedBy, createdAt, expiresAt, startedAt } = stored;
  const hasExpired = stored.status === 'pending' && Date.parse(expiresAt ?? '') <= Date.now();
  const isApproved = stored.status === 'approved';
  return {
    id,
    agent,
    tool: stored.tool,
    ...content,
    message: request?.message,
    editable: request?.editable ?? false,
    approvers,
    requestedBy: stored.owner.userId,
    status: hasExpired ? 'expired' : stored.status,
    decidedBy,
    outcome: isApproved ? (stored.outcome ?? 'pending') : undefined,
    createdAt,
    expiresAt,
    decidedAt: hasExpired ? expiresAt : stored.decidedAt,
    startedAt,
    finishedAt: isApproved ? stored.closedAt : undefined,
  };
}
