import { EventType, type AGUIEvent, type TokenUsage } from '@ag-ui/core';
import { Injectable, Logger } from '@nestjs/common';
import { AguiSettings } from '../../config/options.js';
import { MissingKeyError } from '../../encryption/errors.js';
import { readState, storedState } from '../../history/states.js';
import { SMALL_BYTES } from '../../memory/memory-budget.js';
import { resultEvent } from '../../protocol/call-status.js';
import { runFailure } from '../../protocol/errors.js';
import type { AguiFrame } from '../../protocol/frame.js';
import { MessageLog } from '../../protocol/message-log.js';
import { ProgressLog } from '../../protocol/progress-log.js';
import { errorEvent, startedEvent } from '../../protocol/run-events.js';
import { StateDocument } from '../../protocol/state-document.js';
import { MISSING_RESULTS, openCalls } from '../../protocol/transcript.js';
import { StoreUnavailableError } from '../../sessions/errors.js';
import type { AbandonedRun, EndedRun } from '../../sessions/run.store.js';
import { SessionRepository } from '../../sessions/session.repository.js';
import type { Lease } from '../../sessions/stored.js';
import { isOutput } from '../active/active-run.js';
import { framesAfter } from '../active/journal.js';
import { stackOf } from '../command/run-log.js';

/** A run that kills whoever recovers it must not take every replica in turn. */
const MAX_TRIES = 2;

export function isLarge({ journalBytes }: AbandonedRun): boolean {
  return journalBytes >= SMALL_BYTES;
}

/** The store may come back, and another replica may have the key. Until then, the run keeps its journal. */
function mayPass(error: unknown): boolean {
  return error instanceof StoreUnavailableError || error instanceof MissingKeyError;
}

/** Ends the runs of dead replicas as failed, with what their journals hold. */
@Injectable()
export class RecoveryService {
  private readonly logger = new Logger('AguiRecovery');

  constructor(
    private readonly repository: SessionRepository,
    private readonly settings: AguiSettings,
  ) {}

  async recover(run: AbandonedRun): Promise<void> {
    const { runs } = this.repository;
    const ids = JSON.stringify({ run: run.runId, thread: run.threadId });
    const tries = isLarge(run) ? await runs.countRecovery(run.lease, 1) : 1;
    if (tries === undefined) return;
    const reported = await this.repository.usage.reported(run.lease);
    try {
      if (tries > MAX_TRIES) throw new Error(`${MAX_TRIES} earlier tries did not finish.`);
      await runs.finish(await this.fromJournal(run, reported));
      this.logger.warn(`Ended a run whose replica went away ${ids}`);
    } catch (error) {
      // A replica without the key has not really tried.
      if (error instanceof MissingKeyError && isLarge(run)) await runs.countRecovery(run.lease, -1);
      if (mayPass(error)) throw error;
      // Trying the same again would leave the thread busy for good.
      this.logger.error(`Ending a run without its output, which cannot be recovered ${ids}`, stackOf(error));
      await runs.finish(lostRun(run, [], reported));
    }
  }

  private async fromJournal(run: AbandonedRun, usage: TokenUsage[]): Promise<EndedRun> {
    const { lease, input } = run;
    const log = new MessageLog();
    const progress = new ProgressLog();
    const before = await readState(this.repository.threads, lease, input.stateDigest);
    const document = new StateDocument(before, Infinity);
    // A run of release 0.1.0 had no limit on its output.
    let room = this.settings.limits.outputBytes;
    for await (const { event, json } of this.frames(lease, 1 + (input.resentEvents ?? 0))) {
      if (isOutput(event) && (room -= json.length) < 0) break;
      log.apply(event);
      progress.apply(event);
      if (event.type === EventType.STATE_SNAPSHOT) document.replace(event.snapshot);
      if (event.type === EventType.STATE_DELTA) document.patch(event.delta);
    }

    const results = [...openCalls(log.messages)].map(([id, { message }]) =>
      resultEvent(id, MISSING_RESULTS.unknown, message.subagentRunId, 'unknown'),
    );
    for (const event of results) log.apply(event);
    const ended = lostRun(run, results, usage);
    const state = storedState(document.json);
    const output = { ...ended.output, messages: log.messages, progress: progress.entries, stateDigest: state?.digest };
    return { ...ended, output, state: document.json === before ? undefined : state };
  }

  /** Reads the journal piece by piece, and keeps the lease meanwhile. */
  private async *frames(lease: Lease, after: number): AsyncIterable<AguiFrame> {
    const { journal, runs } = this.repository;
    for (let renewedAt = performance.now(); ;) {
      const chunks = (await journal.read(lease, after))?.chunks ?? [];
      if (!chunks.length) return;
      for (const chunk of chunks) {
        yield* framesAfter(chunk, after);
        after = chunk.lastEvent;
      }
      if (performance.now() - renewedAt < this.settings.timing.leaseMs / 4) continue;
      renewedAt = performance.now();
      await runs.renew(lease);
    }
  }
}

/** The run as failed, with no output, and with the `added` events behind those in its journal. */
function lostRun(run: AbandonedRun, added: AGUIEvent[], usage: TokenUsage[]): EndedRun {
  const { pendingToolCallIds, stateDigest } = run.input;
  const events = (run.lastEvent ? added : [startedEvent(run)]).map((event) => JSON.stringify(event));
  const lastEvent = run.lastEvent + events.length;
  const event = { ...errorEvent(runFailure('run_lost')), ...(usage.length > 0 && { usage }) };
  return {
    lease: run.lease,
    status: 'failed',
    output: { messages: [], pendingToolCallIds, stateDigest },
    chunk: events.length ? { lastEvent, events } : undefined,
    closing: { event, lastEvent: lastEvent + 1 },
    raised: [],
  };
}
