import type { Interrupt, Message, ToolMessage } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { InterceptorsService } from '../agents/interceptors.service.js';
import { editsOf, withEdits } from '../approvals/decision-view.js';
import { isPending, withExpiry } from '../approvals/decisions.js';
import { ownerOf } from '../auth/caller.js';
import type { AguiCaller } from '../interfaces/user.js';
import { MemoryBudget } from '../memory/memory-budget.js';
import { resultStatus } from '../protocol/call-status.js';
import { threadNotFound } from '../protocol/errors.js';
import { placeResults } from '../protocol/transcript.js';
import type { BranchDetails, CallView } from '../protocol/views.js';
import { SessionRepository } from '../sessions/session.repository.js';
import { latestOf, messagesOf, type Position, type Reserve, type RunRef, type StoredRun } from '../sessions/stored.js';
import type { StoredInterrupt } from '../sessions/stored-interrupt.js';
import { callsOf, turnsOf } from './branch-details.js';
import { BranchShape } from './forks.js';
import type { PageCursor } from './page-cursor.js';
import { readState } from './states.js';
import { segmentOf, withRevisedInput, type Segment } from './thread-tree.js';

/** A cut behind any run's last message, since a cursor always has one. */
const WHOLE_RUN = 999_999_999;

export interface BranchPage {
  /** The run that the branch ends with. */
  tip: StoredRun;
  messages: Message[];
  details: BranchDetails;
  stateJson: string;
  interrupts: Interrupt[];
  pendingToolCallIds: string[];
  /** Where the messages before this page end. */
  older?: PageCursor;
}

export interface PageRequest {
  limit?: number;
  /** Without it, the page ends with the branch. */
  from?: PageCursor;
}

/** Reads a branch as clients may see it. It reads from the end, so that a page costs the same in any thread. */
@Injectable()
export class BranchReader {
  constructor(
    private readonly repository: SessionRepository,
    private readonly interceptors: InterceptorsService,
    private readonly budget: MemoryBudget,
  ) {}

  async read(caller: Required<AguiCaller>, threadId: string, end: RunRef, page: PageRequest = {}): Promise<BranchPage> {
    const memory = this.budget.open(ownerOf(caller.user));
    return this.readPage(caller, threadId, end, page, memory.reserve).finally(() => memory.release());
  }

  /** The messages of a run's branch up to a position. */
  async messages(caller: Required<AguiCaller>, threadId: string, end: RunRef, from: Position): Promise<Message[]> {
    // The run holds part of the budget itself, so it must not wait for more.
    return (await this.readPage(caller, threadId, end, { from }, undefined)).messages;
  }

  private async readPage(
    caller: Required<AguiCaller>,
    threadId: string,
    end: RunRef,
    page: PageRequest,
    reserve: Reserve | undefined,
  ): Promise<BranchPage> {
    const { runs, threads } = this.repository;
    const from = page.from ?? { seq: end.seq };
    const reads = [runs.branch(end, from, page.limit, reserve), runs.stretches(end.threadPk)] as const;
    // If one fails, the other must still end first. Room that it reserved later would never be released.
    await Promise.allSettled(reads);
    const [newestFirst, stretches] = await Promise.all(reads);
    const [tip] = newestFirst[0]?.seq === end.seq ? newestFirst : await runs.branch(end, { seq: end.seq }, 0);
    if (tip?.uid !== end.uid || !stretches.length) throw threadNotFound();

    const { segments, older } = pageOf(newestFirst, from, page.limit ?? Infinity);
    const { stateDigest, pendingToolCallIds = [] } = latestOf(tip);
    const [stateJson, stored] = await Promise.all([
      readState(threads, end, stateDigest),
      threads.interrupts(
        end,
        segments.map(({ run }) => run.seq),
      ),
    ]);
    const shape = new BranchShape(stretches, end.seq);
    // A cursor may point into a branch that is no longer the newest.
    const onPage = new Set(segments.map(({ run }) => run.seq));
    const onBranch = stored
      .filter(({ seq, resumedBy = seq }) => shape.has(seq) || onPage.has(seq) || onPage.has(resumedBy))
      .map(withExpiry);
    const interrupts = await this.interceptors.shown(caller, threadId, onBranch);
    const edits = editsOf(interrupts);
    const newer = await this.runsOf(end, page.from?.revisers);
    const revisions = Object.fromEntries(newer.flatMap(({ output }) => Object.entries(output?.revisedInput ?? {})));
    const messages = placeResults(withRevisedInput(segments, revisions).flatMap((segment) => segment.messages));
    const calls = callsOf(messages, interrupts, edits, page.from ? undefined : tip);
    return {
      tip,
      older: older && { ...older, revisers: revisersBefore(messages, [...segments.map(({ run }) => run), ...newer]) },
      stateJson,
      pendingToolCallIds,
      messages: withEdits(messages, edits),
      interrupts: interrupts.filter(isPending).map(({ interrupt }) => interrupt),
      details: {
        turns: turnsOf(segments, shape.forks()),
        calls: await Promise.all(calls.map((call) => this.withLaterStatus(call, interrupts, end))),
        historyStartsAt: segments.findLast(({ run }) => run.output?.window)?.run.output!.window!.messageId,
      },
    };
  }

  /** One at a time, since each can be large. */
  private async runsOf(end: RunRef, seqs: number[] = []): Promise<StoredRun[]> {
    const runs: StoredRun[] = [];
    for (const seq of seqs) runs.push(...(await this.repository.runs.branch(end, { seq }, 0)));
    return runs;
  }

  /** A call that is open where an older branch ends may have run since. */
  private async withLaterStatus(call: CallView, interrupts: StoredInterrupt[], end: RunRef): Promise<CallView> {
    if (call.status !== 'pending') return call;
    const { toolCallId } = call;
    const seq = interrupts.findLast(({ interrupt }) => interrupt.toolCallId === toolCallId)?.resumedBy;
    if (seq === undefined || seq <= end.seq) return call;
    const [later] = await this.runsOf(end, [seq]);
    if (!later) throw threadNotFound();
    const result = messagesOf(later).find(
      (each): each is ToolMessage => each.role === 'tool' && each.toolCallId === toolCallId,
    );
    if (result) return { ...call, status: resultStatus(result) };
    return later.status === 'running' || later.status === 'interrupted' ? call : { ...call, status: 'unknown' };
  }
}

/** Those of the runs that have revised a message which is not on the page. */
function revisersBefore(page: Message[], runs: StoredRun[]): number[] {
  const shown = new Set(page.map(({ id }) => id));
  return runs.flatMap(({ seq, output }) =>
    Object.keys(output?.revisedInput ?? {}).some((id) => !shown.has(id)) ? seq : [],
  );
}

/** The newest `limit` messages before `from`, by run and oldest first. */
function pageOf(newestFirst: StoredRun[], from: Position, limit: number): { segments: Segment[]; older?: Position } {
  const segments: Segment[] = [];
  let room = limit;
  for (const [index, run] of newestFirst.entries()) {
    const segment = segmentOf(run, (index ? newestFirst[index - 1].parent! : from).cut);
    const cut = Math.max(0, segment.messages.length - room);
    if (room > 0 || cut === 0) segments.push({ ...segment, messages: segment.messages.slice(cut) });
    if (cut > 0) return { segments: segments.reverse(), older: { seq: run.seq, cut } };
    room -= segment.messages.length;
  }
  // The store stops early on a very large branch.
  const parent = newestFirst.at(-1)?.parent;
  return { segments: segments.reverse(), older: parent && { seq: parent.seq, cut: parent.cut ?? WHOLE_RUN } };
}
