import { setImmediate } from 'node:timers/promises';
import { EventType } from '@ag-ui/core';
import { Injectable, type OnApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import { filter, Observable, type Subscriber } from 'rxjs';
import { AguiException } from '../protocol/errors.js';
import { AguiFrame } from '../protocol/frame.js';
import { isClosing } from '../protocol/stream-rules.js';
import { SessionRepository, type JournalRead } from '../sessions/session.repository.js';
import type { RunRef } from '../sessions/stored.js';
import { framesAfter } from './execution/journal.js';
import { LiveRuns, TICK_MS } from './execution/live-runs.js';
import type { Reader } from './readers.js';

/** A cursor past any event, for those who only wait for the end. */
export const AFTER_ALL = 2 ** 31 - 1;

/** The events after the cursor have expired. */
export class JournalExpired extends Error {}

/** While the store is away the run may be too, so a follower waits rather than fails. */
function waitOutOutage(error: unknown): JournalRead {
  if (error instanceof AguiException) return { chunks: [] };
  throw error;
}

/** Reads a run from any point, on whichever replica it runs or ran. */
@Injectable()
export class RunFollower implements OnModuleInit, OnApplicationShutdown {
  private readonly sleepers = new Map<string, (() => void)[]>();
  private poller?: NodeJS.Timeout;

  constructor(
    private readonly repository: SessionRepository,
    private readonly liveRuns: LiveRuns,
  ) {}

  onModuleInit(): void {
    // One timer for all, so that their reads share a statement.
    this.poller = setInterval(() => [...this.sleepers.keys()].forEach((thread) => this.wake(thread)), TICK_MS).unref();
    this.repository.onWake((thread) => this.wake(thread));
  }

  onApplicationShutdown(): void {
    clearInterval(this.poller);
  }

  /** Exactly the events after the cursor, and then the closing event, even if the cursor is past it. */
  follow(run: RunRef, after: number, reader?: Reader): Observable<AguiFrame> {
    return new Observable((subscriber) => {
      this.pump(run, after, subscriber, reader).catch((error: unknown) => subscriber.error(error));
    });
  }

  private async pump(run: RunRef, after: number, subscriber: Subscriber<AguiFrame>, reader?: Reader): Promise<void> {
    while (!subscriber.closed) {
      const live = this.liveRuns.find(run);
      if (live && after >= live.writer.journal.written) {
        const isWanted = (frame: AguiFrame): boolean => frame.id! > after || isClosing(frame.event);
        return void live.follow(after).pipe(filter(isWanted)).subscribe(subscriber);
      }
      const read = await this.repository.readJournal(run, after).catch(waitOutOutage);
      for (const chunk of read?.chunks ?? []) {
        if (chunk.lastEvent - chunk.events.length > after) throw new JournalExpired();
        for (const frame of framesAfter(chunk, after)) subscriber.next(frame);
        after = Math.max(after, chunk.lastEvent);
        await setImmediate();
        await reader?.caughtUp();
      }
      if (!read || (read.closing && after + 1 >= read.closing.lastEvent)) {
        const gone = {
          type: EventType.RUN_ERROR,
          code: 'thread_not_found',
          message: 'The thread was deleted.',
        } as const;
        subscriber.next(new AguiFrame(read?.closing?.event ?? gone, read?.closing?.lastEvent));
        return subscriber.complete();
      }
      if (read.chunks.length) continue;
      if (read.closing) throw new JournalExpired();
      await this.sleep(run.thread);
    }
  }

  private sleep(thread: string): Promise<void> {
    return new Promise((resolve) => this.sleepers.set(thread, [...(this.sleepers.get(thread) ?? []), resolve]));
  }

  private wake(thread: string): void {
    for (const resolve of this.sleepers.get(thread) ?? []) resolve();
    this.sleepers.delete(thread);
  }
}
