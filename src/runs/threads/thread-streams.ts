import { EventType, type AGUIEvent } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { ApplicationConfig } from '@nestjs/core';
import { catchError, concat, defer, from, mergeAll, of, type Observable } from 'rxjs';
import type { AguiCaller } from '../../interfaces/user.js';
import { RouteOptions } from '../../config/options.js';
import { AguiFrame } from '../../protocol/frame.js';
import { startedEvent, waitingOutcome } from '../../protocol/run-events.js';
import { messagesSnapshot } from '../../protocol/snapshot.js';
import type { RunRef, ThreadKey } from '../../sessions/stored.js';
import { readerOf } from '../readers.js';
import { AFTER_ALL, JournalExpired, RunFollower } from '../run-follower.js';
import { BranchReader, type BranchPage } from './branch-reader.js';

/** The streams that are read from the store instead of coming from a new run. */
@Injectable()
export class ThreadStreams {
  constructor(
    private readonly reader: BranchReader,
    private readonly follower: RunFollower,
    private readonly routes: RouteOptions,
    private readonly application: ApplicationConfig,
  ) {}

  /** A run's events after the cursor. Once those have expired, snapshots of its branch stand in. */
  run(caller: AguiCaller, key: ThreadKey, run: RunRef, after: number): Observable<AguiFrame> {
    readerOf(caller)?.keepAlive();
    return this.follower.follow(run, after, readerOf(caller)).pipe(
      catchError((error: unknown) => {
        if (!(error instanceof JournalExpired)) throw error;
        const snapshots = this.reader
          .read(key, run)
          .then((page) => from(this.opening(caller, key, page).slice(after ? 1 : 0)));
        return concat(from(snapshots).pipe(mergeAll()), this.follower.follow(run, AFTER_ALL));
      }),
    );
  }

  /** The branch as snapshots, then its last run live if it is running, or else what the branch waits for. */
  snapshots(caller: AguiCaller, key: ThreadKey, end: RunRef, runId?: string): Observable<AguiFrame> {
    return defer(async () => {
      const page = await this.reader.read(key, end);
      const opening = this.opening(caller, key, page, runId);
      if (page.tip.status === 'running')
        return concat(opening, this.follower.follow(end, 1 + (page.tip.opening.resent ?? 0), readerOf(caller)));
      const outcome = waitingOutcome(page.interrupts, page.pendingToolCallIds);
      return of(...opening, new AguiFrame({ type: EventType.RUN_FINISHED, ...idsOf(key, page, runId), outcome }));
    }).pipe(mergeAll());
  }

  private opening(caller: AguiCaller, key: ThreadKey, page: BranchPage, runId?: string): AguiFrame[] {
    const events: (AGUIEvent | string)[] = [
      startedEvent(idsOf(key, page, runId)),
      messagesSnapshot(page.messages, `${this.basePath(caller)}/threads/${encodeURIComponent(key.threadId)}`),
      `{"type":"${EventType.STATE_SNAPSHOT}","snapshot":${page.stateJson}}`,
    ];
    return events.map((event) => new AguiFrame(event));
  }

  /** The request's own path also has the version and any router prefix, where it came to the module's routes. */
  private basePath({ request }: AguiCaller): string {
    const { prefix } = this.routes;
    const url = (request as { url?: string } | undefined)?.url ?? '';
    const at = prefix ? url.indexOf(`/${prefix}/`) : -1;
    const segments = [at === -1 ? this.application.getGlobalPrefix() : url.slice(0, at), prefix].join('/').split('/');
    return segments.map((segment) => segment && `/${segment}`).join('');
  }
}

function idsOf({ threadId }: ThreadKey, { tip }: BranchPage, runId?: string): { threadId: string; runId: string } {
  return { threadId, runId: runId ?? tip.runId ?? `state-${tip.seq}` };
}
