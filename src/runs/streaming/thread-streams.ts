import { EventType, type AGUIEvent } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { catchError, concat, defer, from, mergeAll, of, type Observable } from 'rxjs';
import { ownerOf } from '../../auth/caller.js';
import { BlobsService } from '../../blobs/blobs.service.js';
import { loadForClient } from '../../blobs/stored-messages.js';
import { BranchReader, type BranchPage } from '../../history/branch-reader.js';
import type { StreamReader } from '../../interfaces/stream-reader.js';
import type { AguiCaller } from '../../interfaces/user.js';
import { asOneRun } from '../../protocol/attempts.js';
import { AguiFrame } from '../../protocol/frame.js';
import { threadUrl } from '../../protocol/message-values.js';
import { cancelledEvent, errorEvent, startedEvent, waitingOutcome, type RunIds } from '../../protocol/run-events.js';
import { messagesSnapshot } from '../../protocol/snapshot.js';
import { stateSnapshotJson } from '../../protocol/state-snapshot.js';
import type { ClosingEvent } from '../../protocol/stream-rules.js';
import type { RunRef } from '../../sessions/stored.js';
import { endOfOpening } from './kept-events.js';
import { AFTER_ALL, AheadOfJournal, JournalExpired, RunFollower } from './run-follower.js';

/** Whom a stream of a thread is for. */
export interface Audience {
  caller: Required<AguiCaller>;
  threadId: string;
  basePath: string;
  reader?: StreamReader;
}

/** The streams that are read from the store instead of coming from a new run. */
@Injectable()
export class ThreadStreams {
  constructor(
    private readonly branches: BranchReader,
    private readonly follower: RunFollower,
    private readonly blobs: BlobsService,
  ) {}

  /** A run's events after the cursor. If the journal cannot give those, snapshots of its branch stand in. */
  run(audience: Audience, run: RunRef, after: number): Observable<AguiFrame> {
    audience.reader?.keepAlive?.();
    return this.follower.follow(run, after, ownerOf(audience.caller.user), audience.reader).pipe(
      catchError((error: unknown) => {
        if (!(error instanceof JournalExpired)) throw error;
        const startsAfresh = !after || error instanceof AheadOfJournal;
        const snapshots = this.read(audience, run).then((page) =>
          from(openingFrames(audience, page, idsOf(audience, page)).slice(startsAfresh ? 0 : 1)),
        );
        return concat(from(snapshots).pipe(mergeAll()), this.follower.follow(run, AFTER_ALL));
      }),
    );
  }

  /** The branch as snapshots, then its last run live if it is running, or else how the branch ends. */
  snapshots(audience: Audience, end: RunRef, runId?: string): Observable<AguiFrame> {
    return defer(async () => {
      const page = await this.read(audience, end);
      const ids = idsOf(audience, page, runId);
      const opening = openingFrames(audience, page, ids);
      if (page.tip.status !== 'running') return of(...opening, new AguiFrame(closingEvent(page, ids)));
      return concat(opening, this.run(audience, end, endOfOpening(page.tip.input))).pipe(asOneRun());
    }).pipe(mergeAll());
  }

  private async read({ caller, threadId, basePath }: Audience, end: RunRef): Promise<BranchPage> {
    const page = await this.branches.read(caller, threadId, end);
    return {
      ...page,
      messages: await loadForClient(this.blobs, end.owner, page.messages, threadUrl(basePath, threadId)),
    };
  }
}

function idsOf({ threadId }: Audience, { tip }: BranchPage, runId?: string): RunIds {
  return { threadId, runId: runId ?? tip.runId ?? `state-${tip.seq}` };
}

function openingFrames({ basePath, threadId }: Audience, page: BranchPage, ids: RunIds): AguiFrame[] {
  const events: (AGUIEvent | string)[] = [
    startedEvent(ids),
    messagesSnapshot(page.messages, basePath, threadId, page.details, page.older !== undefined),
    stateSnapshotJson(page.stateJson),
  ];
  return events.map((event) => new AguiFrame(event));
}

/** What the branch waits for, since a client can only answer what a closing event lists. Otherwise how it ended. */
function closingEvent({ interrupts, pendingToolCallIds, details }: BranchPage, ids: RunIds): ClosingEvent {
  const last = interrupts.length || pendingToolCallIds.length ? undefined : details.turns.at(-1);
  if (last?.error) return errorEvent(last.error);
  if (last?.status === 'cancelled') return cancelledEvent(ids, last.cancelReason);
  return {
    type: EventType.RUN_FINISHED,
    ...ids,
    outcome: waitingOutcome(interrupts, pendingToolCallIds),
    result: last?.result,
  };
}
