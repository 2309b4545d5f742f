import type { Interrupt, Message } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { refusal } from '../../protocol/errors.js';
import { placeResults } from '../../protocol/transcript.js';
import { SessionRepository } from '../../sessions/session.repository.js';
import { latestOf, type Position, type RunRef, type StoredRun, type ThreadKey } from '../../sessions/stored.js';
import { isExpired } from '../planning/settlement.js';
import { ThreadCache } from '../planning/thread-cache.js';
import { segmentOf } from '../planning/thread-tree.js';

export interface BranchPage {
  /** The run that the branch ends with. */
  tip: StoredRun;
  messages: Message[];
  stateJson: string;
  interrupts: Interrupt[];
  pendingToolCallIds: string[];
  /** Where the messages before this page end. */
  older?: Position;
}

export function threadNotFound(): Error {
  return refusal('thread_not_found', 'There is no such thread.');
}

/** Reads a branch from its end, so that a page costs the same however long the thread is. */
@Injectable()
export class BranchReader {
  constructor(
    private readonly repository: SessionRepository,
    private readonly cache: ThreadCache,
  ) {}

  async read(
    key: ThreadKey,
    end: RunRef,
    page: { limit?: number; from?: Position; isNewest?: boolean } = {},
  ): Promise<BranchPage> {
    const { limit = Infinity, from = { seq: end.seq } } = page;
    const runs = await this.repository.readBranch(end.thread, from, page.limit);
    const [tip] = runs[0]?.seq === end.seq ? runs : await this.repository.readBranch(end.thread, { seq: end.seq }, 0);
    if (!tip) throw threadNotFound();

    const pieces: Message[][] = [];
    let older: Position | undefined;
    let room = limit;
    for (const [index, run] of runs.entries()) {
      const { messages } = segmentOf(run, (index ? runs[index - 1].parent! : from).cut);
      const cut = Math.max(0, messages.length - room);
      pieces.push(messages.slice(cut));
      room -= messages.length - cut;
      if (cut === 0) continue;
      older = { seq: run.seq, cut };
      break;
    }

    const { state, pendingToolCallIds = [] } = latestOf(tip);
    return {
      tip,
      older,
      pendingToolCallIds,
      messages: placeResults(pieces.reverse().flat()),
      stateJson: await this.cache.state(end.thread, state),
      interrupts: await this.waiting(key, tip, page.isNewest),
    };
  }

  private async waiting(key: ThreadKey, tip: StoredRun, isNewest = false): Promise<Interrupt[]> {
    const listed = (latestOf(tip).interrupts ?? []).filter(({ answer, interrupt }) => !answer && !isExpired(interrupt));
    // A later run, on any branch, may have answered them.
    const tree = listed.length && !isNewest ? (await this.cache.load(key)).tree : undefined;
    return listed.map(({ interrupt }) => interrupt).filter(({ id }) => !tree?.interrupt(id)?.stored.answer);
  }
}
