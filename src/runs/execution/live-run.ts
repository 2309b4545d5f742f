import { EventType, type AGUIEvent } from '@ag-ui/core';
import { Observable, type Subscriber } from 'rxjs';
import type { AguiSettings } from '../../config/options.js';
import { runFailure, safeError, type SafeError } from '../../protocol/errors.js';
import { AguiFrame } from '../../protocol/frame.js';
import { startedEvent } from '../../protocol/run-events.js';
import { StateDocument } from '../../protocol/state-document.js';
import { StreamRules, type ClosingEvent } from '../../protocol/stream-rules.js';
import type { RunStatus } from '../../protocol/views.js';
import type { EndedRun, NewRun, SessionRepository } from '../../sessions/session.repository.js';
import {
  carriedOver,
  nonEmpty,
  ranToEnd,
  type Lease,
  type StoredInterrupt,
  type StoredRun,
} from '../../sessions/stored.js';
import type { ThreadTree } from '../planning/thread-tree.js';
import type { RunLog } from '../run-log.js';
import { storedState, type RunRequest } from '../run-request.js';
import { framesAfter } from './journal.js';
import { LeasedWriter } from './leased-writer.js';
import type { RunSource } from './run-source.js';

/** How long a stop waits for an approved tool, whose result is worth more than a prompt stop. */
const APPROVED_CALL_GRACE_MS = 5000;
/** How long interceptors get to pass on the closing event of a run that was ended for them. */
const INTERCEPTOR_GRACE_MS = 500;
const EAGER_FLUSH_SIZE = 2 ** 20;

export type StopReason = 'disconnect' | 'stop' | 'deadline';

export interface LiveRunSetup {
  request: RunRequest;
  source: RunSource;
  tree: ThreadTree;
  begun: NewRun;
  lease: Lease;
  leasedAt: number;
  stateJson: string;
  log: RunLog;
  /** Called before readers see the end, with the run if it was committed. */
  onEnded(run: StoredRun | undefined): void;
}

/** A run on this replica, from the stream rules on: it numbers, journals and publishes events, and commits. */
export class LiveRun {
  readonly writer: LeasedWriter;
  readonly request: RunRequest;
  readonly startedAt: number;
  onEnd?: () => void;
  private readers: Subscriber<AguiFrame>[] = [];
  private readonly state: StateDocument;
  /** Dropped once the stream has closed, so that the wait for the commit holds less. */
  private rules?: StreamRules;
  private phase: 'streaming' | 'committing' | 'ended' = 'streaming';
  private timers: NodeJS.Timeout[] = [];
  private stopping = false;
  private warned = false;

  constructor(
    private readonly setup: LiveRunSetup,
    repository: SessionRepository,
    private readonly settings: AguiSettings,
  ) {
    const { request, source, tree, lease, leasedAt } = setup;
    const { plan } = source.internals;
    this.request = request;
    this.startedAt = leasedAt;
    this.writer = new LeasedWriter(repository, lease, settings.timing.leaseMs, leasedAt, (reason) =>
      this.abandon(reason),
    );
    this.state = new StateDocument(setup.stateJson, settings.limits.stateBytes);
    const inputIds = new Set(setup.begun.opening.input.map(({ id }) => id));
    this.rules = new StreamRules({
      threadId: request.input.threadId,
      runId: request.input.runId,
      state: this.state,
      inheritedCalls: plan.inherited,
      maxIdLength: settings.limits.idLength,
      rawEvents: settings.rawEvents,
      isStoredId: (id) => inputIds.has(id) || tree.has(id),
      isFrontendTool: (name, id) => source.runner.isFrontendTool(name) || plan.pendingToolCallIds.includes(id),
      emit: (event) => this.publish(event),
      close: (event, pending) => void this.commit(event, pending).catch((error: unknown) => this.giveUp(error)),
      dropped: (type, problem) => {
        if (!this.warned)
          setup.log.warn(`Dropped an event that is not valid: ${JSON.stringify(`${type}, ${problem}`.slice(0, 200))}`);
        this.warned = true;
      },
    });
  }

  /** The events after the cursor, which must be at or past the journal's confirmed part. Always ends closed. */
  follow(after: number): Observable<AguiFrame> {
    return new Observable((subscriber) => {
      const chunk = this.writer.journal.chunk();
      if (chunk) for (const frame of framesAfter(chunk, after)) subscriber.next(frame);
      this.readers = this.readers.concat(subscriber);
      return () => void (this.readers = this.readers.filter((reader) => reader !== subscriber));
    });
  }

  announce(resend: AGUIEvent[]): void {
    this.publish(startedEvent(this.request.input));
    for (const event of resend) this.publish(event);
  }

  push(event: AGUIEvent): void {
    try {
      this.rules?.push(event);
    } catch (error) {
      this.fail(error);
    }
  }

  /** For an error that did not come through the source: an interceptor's, or an event that cannot be stored. */
  fail(error: unknown): void {
    if (this.phase !== 'streaming') return;
    this.setup.log.error('The run failed', error);
    this.closeWith(safeError(error) ?? runFailure('agent_error'));
  }

  /** The interceptors' stream is over. */
  complete(): void {
    const { threadId, runId } = this.request.input;
    if (this.phase === 'streaming') this.push({ type: EventType.RUN_FINISHED, threadId, runId });
  }

  /** False if the run was ending anyway. */
  stop(reason: StopReason): boolean {
    if (this.phase !== 'streaming') return false;
    const cancel = (): void => {
      this.setup.source.abort();
      // An approved tool's result may still be on its way through them.
      const graceMs =
        this.setup.source.hadApprovedCalls && reason !== 'deadline' ? APPROVED_CALL_GRACE_MS : INTERCEPTOR_GRACE_MS;
      if (this.phase === 'streaming') this.timers.push(setTimeout(() => this.closeWith(), graceMs));
    };
    if (reason === 'deadline') cancel();
    else if (!this.stopping) {
      this.setup.source.afterApprovedCalls(cancel);
      this.stopping = reason === 'stop';
      if (this.stopping && this.phase === 'streaming') this.timers.push(setTimeout(cancel, APPROVED_CALL_GRACE_MS));
    }
    return true;
  }

  private closeWith(error?: SafeError): void {
    const { threadId, runId } = this.request.input;
    this.push(
      error
        ? { type: EventType.RUN_ERROR, ...error }
        : { type: EventType.RUN_FINISHED, threadId, runId, outcome: { type: 'cancelled' } },
    );
  }

  private publish(event: AGUIEvent): void {
    if (this.phase !== 'streaming') return;
    const { journal } = this.writer;
    const frame = journal.add(event);
    for (const reader of this.readers) reader.next(frame);
    if (journal.unwrittenSize > this.settings.limits.unwrittenBytes) this.writer.lose('database_unavailable');
    else if (journal.unwrittenSize > EAGER_FLUSH_SIZE && !this.writer.lastError) void this.writer.flush();
  }

  private async commit(closing: ClosingEvent, pending: string[]): Promise<void> {
    if (this.phase !== 'streaming') return;
    this.phase = 'committing';
    this.setup.source.abort();
    const ended = this.ending(this.rules!, closing, pending);
    this.rules = undefined;
    if (!(await this.writer.finish(ended))) return;
    const { seq, runId, agent, parent, opening } = this.setup.begun;
    const { status, ending, native } = ended;
    const weight = JSON.stringify([opening, ending]).length + (native?.length ?? 0);
    this.end(closing, { seq, runId, agent, parent, opening, status, ending, native, weight });
  }

  private ending(rules: StreamRules, event: ClosingEvent, pending: string[]): Omit<EndedRun, 'lease'> {
    const { source, begun, stateJson } = this.setup;
    const status = statusOf(event);
    const complete = ranToEnd(status);
    const native = complete && !rules.calls.repaired ? this.nativeItems() : undefined;
    const changed = this.state.json !== stateJson;
    const state = changed ? storedState(this.state.json) : undefined;

    const carried = carriedOver(source.internals.plan.interrupts);
    const shown =
      event.type === EventType.RUN_FINISHED && event.outcome?.type === 'interrupt' ? event.outcome.interrupts : [];
    // Stored as the client got it, with the arguments as the model gave them.
    const raised = source.pauses.raised.flatMap((entry): StoredInterrupt[] =>
      shown.filter(({ id }) => id === entry.interrupt.id).map((interrupt) => ({ ...entry, interrupt })),
    );
    const ending = {
      output: rules.log.messages,
      interrupts: nonEmpty([...carried, ...raised]),
      pendingToolCallIds: complete ? nonEmpty(pending) : begun.opening.pendingToolCallIds,
      aliases: rules.calls.aliases,
      state: changed ? state?.key : begun.opening.state,
      framework: native && this.request.agent.adapter?.framework,
    };
    return { status, ending, native, state, closing: { event, lastEvent: this.writer.journal.lastEvent + 1 } };
  }

  private nativeItems(): string | undefined {
    try {
      return this.setup.source.native;
    } catch (error) {
      this.setup.log.error('The native items are not JSON, so the messages stand in for them', error);
      return undefined;
    }
  }

  private giveUp(error: unknown): void {
    this.writer.lastError = error;
    this.writer.lose('database_unavailable');
  }

  /** The lease is gone, so whichever replica recovers the run has the last word in the store. */
  private abandon(reason: SafeError): void {
    if (this.phase === 'ended') return;
    this.setup.log.error('The run lost its lease', this.writer.lastError ?? reason.message);
    this.end({ type: EventType.RUN_ERROR, ...reason });
    this.setup.source.abort(reason);
  }

  private end(closing: ClosingEvent, stored?: StoredRun): void {
    if (this.phase === 'ended') return;
    this.phase = 'ended';
    for (const timer of this.timers) clearTimeout(timer);
    this.setup.onEnded(stored);
    this.onEnd?.();
    const frame = new AguiFrame(closing, this.writer.journal.lastEvent + 1);
    for (const reader of this.readers) {
      reader.next(frame);
      reader.complete();
    }
  }
}

function statusOf(event: ClosingEvent): RunStatus {
  if (event.type === EventType.RUN_ERROR) return 'failed';
  return ({ success: 'completed', interrupt: 'interrupted', cancelled: 'cancelled' } as const)[
    event.outcome?.type ?? 'success'
  ];
}
