import { EventType, type AGUIEvent } from '@ag-ui/core';
import { Injectable, Logger } from '@nestjs/common';
import { resultEvent } from '../protocol/call-status.js';
import { AguiException, runFailure } from '../protocol/errors.js';
import { MessageLog } from '../protocol/message-log.js';
import { startedEvent } from '../protocol/run-events.js';
import { StateDocument } from '../protocol/state-document.js';
import { MISSING_RESULTS, openCalls } from '../protocol/transcript.js';
import { SessionRepository, type AbandonedRun } from '../sessions/session.repository.js';
import { carriedOver, nonEmpty } from '../sessions/stored.js';
import { framesAfter } from './execution/journal.js';
import { ThreadCache } from './planning/thread-cache.js';
import { stackOf } from './run-log.js';
import { storedState } from './run-request.js';

/** Ends the runs of dead replicas as failed, with what their journals hold. */
@Injectable()
export class Recovery {
  private readonly logger = new Logger('AguiRecovery');

  constructor(
    private readonly repository: SessionRepository,
    private readonly cache: ThreadCache,
  ) {}

  async recover(run: AbandonedRun): Promise<void> {
    const ids = JSON.stringify({ run: run.runId, thread: run.threadId });
    const { events, lastEvent } = await this.journalOf(run);
    try {
      await this.end(run, events, lastEvent);
      this.logger.warn(`Ended a run whose replica went away ${ids}`);
    } catch (error) {
      if (error instanceof AguiException) throw error;
      // Trying the same again would leave the thread busy for good.
      this.logger.error(`Ending a run without its output, which cannot be stored ${ids}`, stackOf(error));
      await this.end(run, [], lastEvent);
    }
  }

  private async journalOf({ lease, opening }: AbandonedRun): Promise<{ events: AGUIEvent[]; lastEvent: number }> {
    const events: AGUIEvent[] = [];
    for (let lastEvent = 0; ;) {
      const chunks = (await this.repository.readJournal(lease, lastEvent))?.chunks ?? [];
      if (!chunks.length) return { events, lastEvent };
      for (const chunk of chunks) {
        for (const { event } of framesAfter(chunk, Math.max(lastEvent, 1 + (opening.resent ?? 0)))) events.push(event);
        lastEvent = chunk.lastEvent;
      }
    }
  }

  private async end(
    { lease, opening, threadId, runId }: AbandonedRun,
    events: AGUIEvent[],
    journalled: number,
  ): Promise<void> {
    const log = new MessageLog();
    const before = await this.cache.state(lease.thread, opening.state);
    const document = new StateDocument(before, Infinity);
    for (const event of events) {
      log.apply(event);
      if (event.type === EventType.STATE_SNAPSHOT) document.replace(event.snapshot);
      if (event.type === EventType.STATE_DELTA) document.patch(event.delta);
    }

    const added: AGUIEvent[] = [...openCalls(log.messages)].map(([id, { message }]) =>
      resultEvent(id, MISSING_RESULTS.unknown, message.subagentRunId),
    );
    for (const event of added) log.apply(event);
    if (journalled === 0) added.push(startedEvent({ threadId, runId }));
    const lastEvent = journalled + added.length;
    const state = storedState(document.json);
    await this.repository.finish({
      lease,
      status: 'failed',
      state: document.json === before ? undefined : state,
      chunk: added.length ? { lastEvent, events: added.map((event) => JSON.stringify(event)) } : undefined,
      closing: { event: { type: EventType.RUN_ERROR, ...runFailure('run_lost') }, lastEvent: lastEvent + 1 },
      ending: {
        output: log.messages,
        interrupts: nonEmpty(carriedOver(opening.interrupts)),
        pendingToolCallIds: opening.pendingToolCallIds,
        state: state?.key,
      },
    });
  }
}
