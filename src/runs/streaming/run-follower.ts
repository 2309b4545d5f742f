import { setImmediate } from 'node:timers/promises';
import { Injectable, type OnApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import { catchError, filter, Observable, tap, throwError, type Subscriber } from 'rxjs';
import type { StreamReader } from '../../interfaces/stream-reader.js';
import { MemoryBudget, type MemoryAccount } from '../../memory/memory-budget.js';
import { abandonedAfter, continuedIn } from '../../protocol/attempts.js';
import { runFailure, type AguiException } from '../../protocol/errors.js';
import { AguiFrame } from '../../protocol/frame.js';
import { errorEvent, startedEvent } from '../../protocol/run-events.js';
import { isClosing } from '../../protocol/stream-rules.js';
import { StoreUnavailableError } from '../../sessions/errors.js';
import type { JournalRead } from '../../sessions/journal.store.js';
import { SessionRepository } from '../../sessions/session.repository.js';
import type { JournalChunk, RunRef, ThreadOwner } from '../../sessions/stored.js';
import { RunMoved } from '../active/active-run.js';
import { ActiveRuns, TICK_MS } from '../active/active-runs.js';
import { framesAfter } from '../active/journal.js';

/** A cursor past any event, for those who only wait for the end. */
export const AFTER_ALL = 2 ** 31 - 1;

/** The events after the cursor have expired. */
export class JournalExpired extends Error {}

/** The reader has seen events that an ended run never stored. */
export class AheadOfJournal extends JournalExpired {}

/** A follower waits rather than fails while the store is away, or while there is no room for what it reads. */
function waitOutOutage(error: unknown): JournalRead {
  if (error instanceof StoreUnavailableError || (error as AguiException).code === 'too_many_bytes')
    return { chunks: [] };
  throw error;
}

/**
 * Returns the cursor with which to read a chunk that does not follow `after`. A reader that has seen more of an
 * attempt than was stored cannot be told what to end, so its stream starts afresh, with snapshots.
 */
function crossGap(chunk: JournalChunk, after: number, subscriber: Subscriber<AguiFrame>): number {
  const [first] = framesAfter(chunk, after);
  const continued = continuedIn(first.event);
  const stored = continued?.after ?? abandonedAfter(first.event);
  if (stored === undefined || after < stored) throw new JournalExpired();
  if (after === stored && after > 0) return after;
  if (!continued) throw new AheadOfJournal();
  subscriber.next(new AguiFrame(startedEvent(continued)));
  subscriber.next(new AguiFrame(first.json));
  return first.id! + continued.ends;
}

/** Reads a run from any point, on whichever replica it runs or ran. */
@Injectable()
export class RunFollower implements OnModuleInit, OnApplicationShutdown {
  private readonly sleepers = new Map<string, { ended: Promise<void>; end(): void }>();
  private poller?: NodeJS.Timeout;

  constructor(
    private readonly repository: SessionRepository,
    private readonly activeRuns: ActiveRuns,
    private readonly budget: MemoryBudget,
  ) {}

  onModuleInit(): void {
    // One timer for all, so that their reads share a statement.
    this.poller = setInterval(
      () => [...this.sleepers.keys()].forEach((threadPk) => this.wake(threadPk)),
      TICK_MS,
    ).unref();
    this.repository.journal.onWake((threadPk) => this.wake(threadPk));
  }

  onApplicationShutdown(): void {
    clearInterval(this.poller);
  }

  /** Exactly the events after the cursor, and then the closing event, even if the cursor is past it. */
  follow(run: RunRef, after: number, owner?: ThreadOwner, reader?: StreamReader): Observable<AguiFrame> {
    return new Observable((subscriber) => {
      const memory = this.budget.open(owner);
      this.pump(run, after, subscriber, memory, reader).catch((error: unknown) => {
        memory.release();
        subscriber.error(error);
      });
    });
  }

  private async pump(
    run: RunRef,
    after: number,
    subscriber: Subscriber<AguiFrame>,
    memory: MemoryAccount,
    reader?: StreamReader,
  ): Promise<void> {
    while (!subscriber.closed) {
      const live = this.activeRuns.find(run);
      if (live && after >= live.writer.journal.written) {
        const isWanted = (frame: AguiFrame): boolean => frame.id! > after || isClosing(frame.event);
        // Only a cursor that is ahead of the run has live events to skip.
        const all = live.follow(after);
        const frames = after > live.writer.journal.lastEvent ? all.pipe(filter(isWanted)) : all;
        if (!live.durable) return void frames.subscribe(subscriber);
        const followOn = (error: unknown): Observable<AguiFrame> =>
          error instanceof RunMoved ? this.follow(run, after, run.owner, reader) : throwError(() => error);
        const advance = ({ id = 0 }: AguiFrame): void => void (after = Math.max(after, id));
        return void frames.pipe(tap(advance), catchError(followOn)).subscribe(subscriber);
      }
      // Before the read, or a write that is committed during it would wait for the next poll.
      const news = this.sleep(run.threadPk);
      const read = await this.repository.journal.read(run, after, memory.reserve).catch(waitOutOutage);
      for (const chunk of read?.chunks ?? []) {
        if (chunk.lastEvent - chunk.events.length > after) after = crossGap(chunk, after, subscriber);
        for (const frame of framesAfter(chunk, after)) subscriber.next(frame);
        after = Math.max(after, chunk.lastEvent);
        await setImmediate();
        await reader?.caughtUp?.();
      }
      memory.release();
      if (!read || (read.closing && after + 1 >= read.closing.lastEvent)) {
        const gone = errorEvent(runFailure('thread_not_found'));
        subscriber.next(new AguiFrame(read?.closing?.event ?? gone, read?.closing?.lastEvent));
        return subscriber.complete();
      }
      if (read.chunks.length) continue;
      if (read.closing) throw new JournalExpired();
      await news;
    }
  }

  /** Resolves when the thread may have news. */
  sleep(threadPk: string): Promise<void> {
    let sleep = this.sleepers.get(threadPk);
    if (!sleep) {
      let end!: () => void;
      sleep = { ended: new Promise((resolve) => (end = resolve)), end };
      this.sleepers.set(threadPk, sleep);
    }
    return sleep.ended;
  }

  private wake(threadPk: string): void {
    this.sleepers.get(threadPk)?.end();
    this.sleepers.delete(threadPk);
  }
}
