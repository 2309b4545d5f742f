import { firstValueFrom, merge, mergeMap, Observable, throwError, timer } from 'rxjs';
import { refusal, threadNotFound, type SafeError } from '../../protocol/errors.js';
import { cancelledEvent, errorEvent, type RunIds } from '../../protocol/run-events.js';
import type { ClosingEvent } from '../../protocol/stream-rules.js';
import type { StopReason } from '../../sessions/run.store.js';

/** How long a stop waits for an approved tool, whose result is worth more than a prompt stop. */
export const APPROVED_CALL_GRACE_MS = 5000;

/** Why a run ends early: someone stopped it, or it failed. */
export type AbortCause = StopReason | SafeError;

export function shuttingDown(): Error {
  return refusal('shutting_down', 'This server is shutting down. Try again.');
}

export function abortedEvent(ids: RunIds, cause: AbortCause): ClosingEvent {
  return typeof cause === 'string' ? cancelledEvent(ids, cause) : errorEvent(cause);
}

/** The one way to end a run early, from the moment that it is submitted. The first cause stands. */
export class RunControl {
  cause?: AbortCause;
  /** What was thrown, if that failed the run. Only callers in this process get it. */
  thrown?: unknown;
  /** True from the statement that begins the run. */
  begun = false;
  /** True once the run's stream has closed. Nothing stops a run from then on. */
  ended = false;
  private controller?: AbortController;
  private listeners: ((cause: AbortCause) => void)[] = [];
  private approvedCalls?: Set<string>;
  private postponed?: StopReason;
  private graceTimer?: NodeJS.Timeout;

  /** `onWait` hears that the run has to wait for another on its thread. */
  constructor(readonly onWait?: () => void) {}

  /** Made on demand, because a signal is costly and many runs never read theirs. Its `reason.cause` is the cause. */
  get signal(): AbortSignal {
    if (!this.controller) {
      this.controller = new AbortController();
      if (this.cause) this.controller.abort(abortReason(this.cause));
    }
    return this.controller.signal;
  }

  /** Aborts the run, but lets approved tools report first: a disconnect waits for them, a stop for a few seconds. */
  stop(reason: StopReason): void {
    if (this.ended) return;
    if (!this.approvedCalls?.size || reason === 'time_limit' || reason === 'shutdown') return this.abort(reason);
    if (this.graceTimer) return;
    this.postponed = reason;
    if (reason !== 'disconnect') this.graceTimer = setTimeout(() => this.abort(reason), APPROVED_CALL_GRACE_MS).unref();
  }

  abort(cause: AbortCause): void {
    if (this.cause) return;
    this.cause = cause;
    clearTimeout(this.graceTimer);
    // Before the signal, so that what a tool does about the abort is no longer part of the run.
    for (const listener of this.listeners) listener(cause);
    this.controller?.abort(abortReason(cause));
  }

  /** Calls back at once if the run is aborted already. Returns what removes the listener. */
  onAbort(listener: (cause: AbortCause) => void): () => void {
    if (this.cause) listener(this.cause);
    else this.listeners = this.listeners.concat(listener);
    return () => void (this.listeners = this.listeners.filter((other) => other !== listener));
  }

  /** The run is about to be stored, with the decision to run these calls. */
  begin(approvedCalls: string[]): void {
    this.begun = true;
    if (approvedCalls.length) this.approvedCalls = new Set(approvedCalls);
  }

  /** The store did not take the run, so there is no call to wait for. */
  undoBegin(): void {
    this.begun = false;
    for (const toolCallId of this.approvedCalls ?? []) this.callEnded(toolCallId);
  }

  /** True if the call was an approved one. */
  callEnded(toolCallId: string): boolean {
    if (!this.approvedCalls?.delete(toolCallId)) return false;
    if (!this.approvedCalls.size && this.postponed) this.abort(this.postponed);
    return true;
  }

  /** For a run that has not begun: throws the refusal that its abort amounts to. */
  throwIfWithdrawn(): void {
    if (this.cause) throw withdrawal(this.cause);
  }

  /** Waits for the first emission, unless the run is aborted or the time is up. */
  async wait(until: Observable<unknown>, timeoutMs: number, late: () => Error): Promise<void> {
    const withdrawn = new Observable((subscriber) => this.onAbort((cause) => subscriber.error(withdrawal(cause))));
    await firstValueFrom(merge(withdrawn, until, timer(timeoutMs).pipe(mergeMap(() => throwError(late)))));
  }
}

function abortReason(cause: AbortCause): Error {
  const message = typeof cause === 'string' ? `The run was cancelled (${cause}).` : `The run failed (${cause.code}).`;
  // Frameworks tell an abort from a failure by this name.
  return Object.assign(new DOMException(message, 'AbortError'), { cause });
}

function withdrawal(cause: AbortCause): Error {
  if (cause === 'shutdown') return shuttingDown();
  if (cause === 'deleted') return threadNotFound();
  return refusal('run_withdrawn', 'The run was stopped before it began.');
}
