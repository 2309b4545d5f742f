import { EventType, type AGUIEvent } from '@ag-ui/core';
import { Injectable, Logger } from '@nestjs/common';
import { MissingKeyError } from '../../encryption/errors.js';
import { readState, storedState } from '../../history/states.js';
import { resultEvent } from '../../protocol/call-status.js';
import { runFailure } from '../../protocol/errors.js';
import { MessageLog } from '../../protocol/message-log.js';
import { errorEvent, startedEvent } from '../../protocol/run-events.js';
import { StateDocument } from '../../protocol/state-document.js';
import { MISSING_RESULTS, openCalls } from '../../protocol/transcript.js';
import { StoreUnavailableError } from '../../sessions/errors.js';
import type { AbandonedRun, EndedRun } from '../../sessions/run.store.js';
import { SessionRepository } from '../../sessions/session.repository.js';
import type { JournalChunk, Lease } from '../../sessions/stored.js';
import { framesAfter } from '../active/journal.js';
import { stackOf } from '../command/run-log.js';

/** The store may come back, and another replica may have the key. Until then, the run keeps its journal. */
function mayPass(error: unknown): boolean {
  return error instanceof StoreUnavailableError || error instanceof MissingKeyError;
}

/** Ends the runs of dead replicas as failed, with what their journals hold. */
@Injectable()
export class RecoveryService {
  private readonly logger = new Logger('AguiRecovery');

  constructor(private readonly repository: SessionRepository) {}

  async recover(run: AbandonedRun): Promise<void> {
    const ids = JSON.stringify({ run: run.runId, thread: run.threadId });
    try {
      await this.repository.runs.finish(await this.fromJournal(run));
      this.logger.warn(`Ended a run whose replica went away ${ids}`);
    } catch (error) {
      if (mayPass(error)) throw error;
      // Trying the same again would leave the thread busy for good.
      this.logger.error(`Ending a run without its output, which cannot be stored ${ids}`, stackOf(error));
      await this.repository.runs.finish(lostRun(run, await this.lastEvent(run.lease), []));
    }
  }

  private async fromJournal(run: AbandonedRun): Promise<EndedRun> {
    const { lease, input } = run;
    const log = new MessageLog();
    const before = await readState(this.repository.threads, lease, input.stateDigest);
    const document = new StateDocument(before, Infinity);
    let lastEvent = 0;
    for await (const chunk of this.chunks(lease)) {
      for (const { event } of framesAfter(chunk, Math.max(lastEvent, 1 + (input.resentEvents ?? 0)))) {
        log.apply(event);
        if (event.type === EventType.STATE_SNAPSHOT) document.replace(event.snapshot);
        if (event.type === EventType.STATE_DELTA) document.patch(event.delta);
      }
      lastEvent = chunk.lastEvent;
    }

    const results = [...openCalls(log.messages)].map(([id, { message }]) =>
      resultEvent(id, MISSING_RESULTS.unknown, message.subagentRunId, 'unknown'),
    );
    for (const event of results) log.apply(event);
    const ended = lostRun(run, lastEvent, results);
    const state = storedState(document.json);
    const output = { ...ended.output, messages: log.messages, stateDigest: state?.digest };
    return { ...ended, output, state: document.json === before ? undefined : state };
  }

  /** A journal that cannot even be read counts as far as it could be. */
  private async lastEvent(lease: Lease): Promise<number> {
    let lastEvent = 0;
    try {
      for await (const chunk of this.chunks(lease)) lastEvent = chunk.lastEvent;
    } catch (error) {
      if (mayPass(error)) throw error;
    }
    return lastEvent;
  }

  private async *chunks(lease: Lease): AsyncIterable<JournalChunk> {
    for (let after = 0; ;) {
      const chunks = (await this.repository.journal.read(lease, after))?.chunks ?? [];
      if (!chunks.length) return;
      yield* chunks;
      after = chunks.at(-1)!.lastEvent;
    }
  }
}

/** The run as failed, with no output, and with the `added` events behind the `journalled` ones. */
function lostRun(run: AbandonedRun, journalled: number, added: AGUIEvent[]): EndedRun {
  const { pendingToolCallIds, stateDigest } = run.input;
  const events = (journalled ? added : [startedEvent(run)]).map((event) => JSON.stringify(event));
  const lastEvent = journalled + events.length;
  return {
    lease: run.lease,
    status: 'failed',
    output: { messages: [], pendingToolCallIds, stateDigest },
    chunk: events.length ? { lastEvent, events } : undefined,
    closing: { event: errorEvent(runFailure('run_lost')), lastEvent: lastEvent + 1 },
    raised: [],
  };
}
