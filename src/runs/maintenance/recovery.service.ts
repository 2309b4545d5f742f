import { EventType, type TokenUsage } from '@ag-ui/core';
import { Injectable, Logger } from '@nestjs/common';
import { approvalOutcomes } from '../../approvals/records.js';
import { AguiSettings } from '../../config/options.js';
import { MissingKeyError } from '../../encryption/errors.js';
import { readState, storedState } from '../../history/states.js';
import { SMALL_BYTES } from '../../memory/memory-budget.js';
import { countEvents } from '../../protocol/attempts.js';
import { resultEvent } from '../../protocol/call-status.js';
import { runFailure, type SafeError } from '../../protocol/errors.js';
import { MessageLog } from '../../protocol/message-log.js';
import { ProgressLog } from '../../protocol/progress-log.js';
import { StateDocument } from '../../protocol/state-document.js';
import { MISSING_RESULTS, openCalls, toolCallsOf } from '../../protocol/transcript.js';
import { StoreUnavailableError } from '../../sessions/errors.js';
import type { AbandonedRun, EndedRun } from '../../sessions/run.store.js';
import { SessionRepository } from '../../sessions/session.repository.js';
import { isOutput } from '../active/active-run.js';
import { stackOf } from '../command/run-log.js';
import { journalOf, KeptEvents } from '../streaming/kept-events.js';
import { lostRun } from './lost-run.js';

/** A run that kills whoever recovers it must not take every replica in turn. */
const MAX_TRIES = 2;
/** About what the type and the id of a delta take, which the journal stores once for a whole series. */
const DELTA_HEAD_BYTES = 80;

export function isLarge({ journalBytes, lastEvent }: AbandonedRun): boolean {
  return journalBytes + countEvents(lastEvent) * DELTA_HEAD_BYTES >= SMALL_BYTES;
}

/** The store may come back, and another replica may have the key. Until then, the run keeps its journal. */
function mayPass(error: unknown): boolean {
  return error instanceof StoreUnavailableError || error instanceof MissingKeyError;
}

/** Ends the runs of dead replicas with what their journals hold: as failed, or a stopped durable one as cancelled. */
@Injectable()
export class RecoveryService {
  private readonly logger = new Logger('AguiRecovery');

  constructor(
    private readonly repository: SessionRepository,
    private readonly settings: AguiSettings,
  ) {}

  async recover(run: AbandonedRun, failure: SafeError = runFailure('run_lost')): Promise<void> {
    const { runs } = this.repository;
    const ids = JSON.stringify({ run: run.runId, thread: run.threadId });
    const tries = isLarge(run) ? await runs.countRecovery(run.lease, 1) : 1;
    if (tries === undefined) return;
    const reported = await this.repository.usage.reported(run.lease);
    try {
      if (tries > MAX_TRIES) throw new Error(`${MAX_TRIES} earlier tries did not finish.`);
      await runs.finish(await this.fromJournal(run, reported, failure));
      this.logger.warn(`Ended a run whose replica went away ${ids}`);
    } catch (error) {
      // A replica without the key has not really tried.
      if (error instanceof MissingKeyError && isLarge(run)) await runs.countRecovery(run.lease, -1);
      if (mayPass(error)) throw error;
      // Trying the same again would leave the thread busy for good.
      this.logger.error(`Ending a run without its output, which cannot be recovered ${ids}`, stackOf(error));
      await runs.finish(lostRun(run, reported, failure));
    }
  }

  private async fromJournal(run: AbandonedRun, usage: TokenUsage[], failure: SafeError): Promise<EndedRun> {
    const { lease, input } = run;
    const log = new MessageLog();
    const progress = new ProgressLog();
    const before = await readState(this.repository.threads, lease, input.stateDigest);
    const document = new StateDocument(before, Infinity);
    // A run of release 0.1.0 had no limit on its output.
    let room = this.settings.limits.outputBytes;
    const kept = new KeptEvents(run.checkpoint?.dropped);
    for await (const frame of journalOf(this.repository, run, this.settings.timing.leaseMs)) {
      if (isOutput(frame.event) && (room -= frame.json.length) < 0) break;
      for (const event of kept.take(frame)) {
        log.apply(event);
        progress.apply(event);
        if (event.type === EventType.STATE_SNAPSHOT) document.replace(event);
        if (event.type === EventType.STATE_DELTA) document.patch(event.delta);
      }
    }

    // A call that an attempt took back, and did not get to make again, has run all the same.
    const made = new Set(log.messages.flatMap(toolCallsOf).map(({ id }) => id));
    const takenBack = (run.checkpoint?.calls ?? []).flatMap(({ toolCallId, shown = [] }) =>
      made.has(toolCallId) ? [] : shown,
    );
    for (const event of takenBack) log.apply(event);
    const results = [...openCalls(log.messages)].map(([id, { message }]) =>
      resultEvent(id, MISSING_RESULTS.unknown, message.subagentRunId, 'unknown'),
    );
    for (const event of results) log.apply(event);
    // A cancelled run must leave nothing open, where an error ends all.
    const ends = run.stopReason || takenBack.length ? kept.spans.close() : [];
    const ended = lostRun(run, usage, failure, [...ends, ...takenBack, ...results]);
    const state = storedState(document.json);
    const output = { ...ended.output, messages: log.messages, progress: progress.entries, stateDigest: state?.digest };
    const approvals = { raised: [], outcomes: approvalOutcomes(input, log.messages) };
    return { ...ended, output, approvals, state: document.json === before ? undefined : state };
  }
}
