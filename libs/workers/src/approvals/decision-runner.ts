import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { approvalChanges, loadDecided } from '../../../../src/approvals/records.js';
import { AguiSettings } from '../../../../src/config/options.js';
import { ThreadTree } from '../../../../src/history/thread-tree.js';
import { SessionRepository } from '../../../../src/index.js';
import type { SafeError } from '../../../../src/protocol/errors.js';
import { commandAs, type RunCommand } from '../../../../src/runs/command/run-command.js';
import { RunControl } from '../../../../src/runs/command/run-control.js';
import { RunRequestValidator } from '../../../../src/runs/command/run-request.validator.js';
import { InputDraft } from '../../../../src/runs/execution/run-input.js';
import { RunExecutor } from '../../../../src/runs/execution/run.executor.js';
import { lostRun } from '../../../../src/runs/maintenance/lost-run.js';
import { planRun } from '../../../../src/runs/planning/plan.js';
import { RunsService } from '../../../../src/runs/runs.service.js';
import type { StoredApproval } from '../../../../src/sessions/approval.store.js';
import { finalFailure, isBusy } from '../runs/failures.js';
import { PostgresJobQueue } from '../runs/postgres-job-queue.js';
import { UserLoader } from '../runs/user-loader.js';
import { ApprovalQueue } from './approval-queue.js';

/**
 * Takes a decision from its record to its thread, in a run of the thread's owner. That run has no row in the queue, so
 * nothing that the requester does to queued runs can lose the decision.
 */
@Injectable()
export class DecisionRunner {
  constructor(
    private readonly settings: AguiSettings,
    private readonly repository: SessionRepository,
    private readonly approvals: ApprovalQueue,
    private readonly jobQueue: PostgresJobQueue,
    private readonly users: UserLoader,
    private readonly validator: RunRequestValidator,
    private readonly executor: RunExecutor,
    private readonly runs: RunsService,
  ) {}

  /** False if the thread or this replica is busy. */
  async run(id: string, retries: number): Promise<boolean> {
    const approval = await this.approvals.findOpen(id);
    if (!approval) return true;
    const command = commandFor(approval);
    const newest = await this.repository.runs.find(command.key);
    if (!newest) return true;
    if (newest.running) return false;
    try {
      await this.execute(command);
      return true;
    } catch (error) {
      if (isBusy(error)) return false;
      return !(await this.approvals.findOpen(id)) || this.fail(command, finalFailure(error, retries));
    }
  }

  private async execute(command: RunCommand): Promise<void> {
    const { caller, agent } = await this.users.access(command.key, command.agent);
    // A worker does not wait with its job in hand, and stops no other run.
    const scope = this.validator.scopeOf(caller, { ...agent, whenBusy: 'reject' }, [], this.runs.basePath(undefined));
    const submission = await this.executor.submit(command, scope, new RunControl());
    if (submission.kind === 'begun') await submission.done;
  }

  /** Stores a failed run that holds the decision and says that the call did not run. False if the thread is busy. */
  private async fail(command: RunCommand, failure: SafeError): Promise<boolean> {
    const { runs, approvals } = this.repository;
    const { key, input: ids, agent } = command;
    const stored = await runs.load(key);
    if (!stored) return true;
    if (stored.runs.at(-1)!.status === 'running') return false;
    const tree = new ThreadTree(stored.threadPk, key, stored.omittedIds);
    tree.add(stored.runs, stored.interrupts);
    const decided = await loadDecided(approvals, tree);
    if (!decided?.has(ids.resume![0].interruptId)) return true;
    // Planned for no agent, since only the agent that paused can make the call.
    const rules = { capabilities: {}, settings: this.settings, windowKey: '' };
    const plan = planRun(tree, { ...command, agent: '' }, rules, true, decided);
    if (plan.kind !== 'run') return true;

    const { threadPk, owner, seq, uid: headUid, token: headToken } = plan.head!;
    const lease = { threadPk, owner, seq: seq + 1, uid: randomUUID(), token: randomUUID() };
    const input = { ...new InputDraft(command, plan, '', 0).toStored(), resentEvents: undefined };
    const { changed: interrupts } = plan.interrupts;
    const run = { key, lease, headUid, headToken, runId: ids.runId, agent, parent: plan.parent, input, interrupts };
    const more = { approvals: approvalChanges(threadPk, interrupts, decided), announce: this.jobQueue.announces };
    if (!(await runs.begin({ ...run, ...more }))) return false;
    const { threadId, runId } = ids;
    await runs.finish(lostRun({ lease, threadId, runId, input, lastEvent: 0, journalBytes: 0 }, [], failure));
    this.jobQueue.runEnded();
    return true;
  }
}

/** It only names the interrupt. The planner takes the decision from the record, so no command can forge one. */
function commandFor({ id, owner, agent, request }: StoredApproval): RunCommand {
  const threadId = request!.threadId!;
  const resume = [{ interruptId: id, status: 'resolved' as const }];
  const input = { threadId, runId: randomUUID(), messages: [], tools: [], context: [], resume };
  return commandAs(owner, agent, input);
}
