import { setTimeout as sleep } from 'node:timers/promises';
import { EventType, PROTOCOL_VERSION, type AGUIEvent } from '@ag-ui/core';
import { Injectable, Logger, type OnModuleDestroy, type OnModuleInit } from '@nestjs/common';
import { resultEvent } from '../agents/adapter-events.js';
import { AguiSettings } from '../config/options.js';
import { AguiException, runFailure } from '../protocol/errors.js';
import { MessageLog } from '../protocol/message-log.js';
import { StateDocument } from '../protocol/state-document.js';
import { MISSING_RESULTS, openCalls } from '../protocol/transcript.js';
import { SessionRepository, type AbandonedRun } from '../sessions/session.repository.js';
import { framesAfter } from './execution/journal.js';
import { nonEmpty } from './execution/live-run.js';
import { ThreadCache } from './planning/thread-cache.js';
import { stackOf } from './run-log.js';
import { storedState } from './run-request.js';

const RECOVERY_INTERVAL_MS = 2000;
const EXPIRY_INTERVAL_MS = 60_000;
/** Rare, because it scans the threads. */
const THREAD_EXPIRY_INTERVAL_MS = 10 * 60_000;
/** Whatever is cut short by a shutdown, another replica does again. */
const SHUTDOWN_WAIT_MS = 1000;

/** What every replica does for all: it ends the runs of dead replicas, and expires old events and threads. */
@Injectable()
export class Housekeeping implements OnModuleInit, OnModuleDestroy {
  private readonly logger = new Logger('AguiHousekeeping');
  private readonly timers: NodeJS.Timeout[] = [];
  private readonly underWay = new Set<Promise<void>>();
  private stopped = false;

  constructor(
    private readonly repository: SessionRepository,
    private readonly cache: ThreadCache,
    private readonly settings: AguiSettings,
  ) {}

  onModuleInit(): void {
    const { timing, retention } = this.settings;
    this.every(Math.min(RECOVERY_INTERVAL_MS, timing.leaseMs / 4), async () => {
      const abandoned = await this.repository.claimAbandoned();
      const recovered = await Promise.allSettled(abandoned.map((run) => this.recover(run)));
      for (const outcome of recovered) if (outcome.status === 'rejected') this.report(outcome.reason);
      return abandoned.length > 0;
    });
    this.every(Math.min(EXPIRY_INTERVAL_MS, Math.max(retention.eventsMs, 100)), () => {
      this.cache.forgetIdle();
      return this.repository.expireJournal(retention.eventsMs);
    });
    const { threadsMs } = retention;
    if (threadsMs) {
      const intervalMs = Math.min(THREAD_EXPIRY_INTERVAL_MS, Math.max(threadsMs, 100));
      this.every(intervalMs, () => this.repository.expireThreads(threadsMs));
    }
  }

  async onModuleDestroy(): Promise<void> {
    this.stopped = true;
    for (const timer of this.timers) clearInterval(timer);
    await Promise.race([Promise.all(this.underWay), sleep(SHUTDOWN_WAIT_MS, undefined, { ref: false })]);
  }

  /** Repeats a step at once for as long as it says that there may be more. */
  private every(intervalMs: number, step: () => Promise<boolean>): void {
    let round: Promise<void> | undefined;
    const work = async (): Promise<void> => {
      try {
        while ((await step()) && !this.stopped);
      } catch (error) {
        this.report(error);
      }
      this.underWay.delete(round!);
      round = undefined;
    };
    this.timers.push(setInterval(() => this.underWay.add((round ??= work())), intervalMs).unref());
  }

  private report(error: unknown): void {
    // An outage is reported by the requests that meet it, not every two seconds.
    if (!(error instanceof AguiException)) this.logger.error('Housekeeping failed', stackOf(error));
  }

  /** Ends a run as failed, with what its journal holds. */
  private async recover({ lease, opening, threadId, runId }: AbandonedRun): Promise<void> {
    const log = new MessageLog();
    const before = await this.cache.state(lease.thread, opening.state);
    const document = new StateDocument(before, Infinity);
    let lastEvent = 0;
    for (let more = true; more;) {
      const chunks = (await this.repository.readJournal(lease, lastEvent))?.chunks ?? [];
      more = chunks.length > 0;
      for (const chunk of chunks) {
        for (const { event } of framesAfter(chunk, Math.max(lastEvent, 1 + (opening.resent ?? 0)))) {
          log.apply(event);
          if (event.type === EventType.STATE_SNAPSHOT) document.replace(event.snapshot);
          if (event.type === EventType.STATE_DELTA) document.patch(event.delta);
        }
        lastEvent = chunk.lastEvent;
      }
    }

    const results = [...openCalls(log.messages)].map(([id, { message }]) => ({
      ...resultEvent(id, MISSING_RESULTS.unknown),
      subagentRunId: message.subagentRunId,
    })) as AGUIEvent[];
    for (const event of results) log.apply(event);
    if (lastEvent === 0)
      results.push({ type: EventType.RUN_STARTED, threadId, runId, protocolVersion: PROTOCOL_VERSION });
    lastEvent += results.length;
    const state = storedState(document.json);
    await this.repository.finish({
      lease,
      status: 'failed',
      state: document.json === before ? undefined : state,
      chunk: results.length ? { lastEvent, events: results.map((event) => JSON.stringify(event)) } : undefined,
      closing: { event: { type: EventType.RUN_ERROR, ...runFailure('run_lost') }, lastEvent: lastEvent + 1 },
      ending: {
        output: log.messages,
        interrupts: nonEmpty(opening.interrupts?.filter(({ started }) => !started) ?? []),
        pendingToolCallIds: opening.pendingToolCallIds,
        state: state?.key,
      },
    });
    this.logger.warn(`Ended a run whose replica went away ${JSON.stringify({ run: runId, thread: threadId })}`);
  }
}
