import { EventType, type AGUIEvent } from '@ag-ui/core';
import { Observable, type Subscriber } from 'rxjs';
import type { RunBlobWriter } from '../../blobs/run-blob-writer.js';
import type { AguiSettings } from '../../config/options.js';
import { Deltas } from '../../protocol/deltas.js';
import { runFailure } from '../../protocol/errors.js';
import { AguiFrame } from '../../protocol/frame.js';
import type { Revision } from '../../protocol/revisions.js';
import type { ClosingEvent } from '../../protocol/stream-rules.js';
import type { StopReason } from '../../sessions/run.store.js';
import type { SessionRepository } from '../../sessions/session.repository.js';
import type { Lease } from '../../sessions/stored.js';
import type { RunCommand } from '../command/run-command.js';
import type { RunControl } from '../command/run-control.js';
import { RunLog } from '../command/run-log.js';
import { framesAfter } from './journal.js';
import { LargeValues } from './large-values.js';
import { LeaseKeeper } from './lease-keeper.js';
import { RunWriter } from './run-writer.js';

const EAGER_FLUSH_SIZE = 2 ** 20;

/** A durable run has left this replica without ending. */
export class RunMoved extends Error {}

/** A run that has begun on this replica: its lease, its journal and its readers. */
export class ActiveRun {
  readonly keeper: LeaseKeeper;
  readonly writer: RunWriter;
  readonly largeValues: LargeValues;
  readonly log: RunLog;
  /** Resolves if the run loses its lease, or is handed over. */
  readonly left: Promise<void>;
  /** Its replica is shutting down, so it is handed over at its next checkpoint. */
  shouldLeave = false;
  isHandedOver = false;
  private leave!: () => void;
  /** The size of the events so far, and of those that do not carry the state. */
  private journalSize = 0;
  private outputSize = 0;
  /** Present once a reader on another replica may be following the journal. */
  private watchedDeltas?: Deltas;
  private readers: Subscriber<AguiFrame>[] = [];

  constructor(
    readonly command: RunCommand,
    readonly control: RunControl,
    readonly lease: Lease,
    /** When the statement that began the run was sent. */
    readonly startedAt: number,
    readonly durable: boolean,
    repository: SessionRepository,
    blobs: RunBlobWriter,
    private readonly settings: AguiSettings,
  ) {
    this.left = new Promise((resolve) => (this.leave = resolve));
    this.log = new RunLog(command);
    this.keeper = new LeaseKeeper(repository.runs, lease, settings.timing.leaseMs, startedAt, this.leave);
    this.largeValues = new LargeValues(blobs, this.keeper, this.log, settings.attachments.resultBytes, (event) =>
      this.send(event),
    );
    this.writer = new RunWriter(repository, this.keeper, blobs, (error) => {
      this.log.error('The database refused the events of the run', error);
      control.abort(runFailure('output_not_stored'));
    });
  }

  /** False if the run was ending anyway. */
  stop(reason: StopReason): boolean {
    const wasRunning = !this.control.ended;
    this.control.stop(reason);
    return wasRunning;
  }

  /** Ends this attempt without a commit, unless the run is ending anyway. */
  handOver(): void {
    if (this.control.ended || this.control.cause) return;
    this.isHandedOver = true;
    this.control.abort('shutdown');
    this.leave();
  }

  /** From now on, each message's first delta is written at once instead of at the next tick. */
  watch(): void {
    if (this.watchedDeltas) return;
    this.watchedDeltas = new Deltas();
    if (this.writer.journal.unwrittenSize > 0) void this.writer.flush();
  }

  tick(now: number): void {
    this.keeper.tick(now);
    this.writer.flushIfIdle();
    if (now - this.startedAt > this.settings.limits.runMs) this.stop('time_limit');
  }

  publish(event: AGUIEvent): void {
    if (!this.largeValues.holdsBack(event)) this.send(event);
  }

  /** Takes revised text out of all that was published. */
  scrub(revision: Revision): void {
    this.largeValues.scrub(revision);
    this.writer.scrub(revision);
  }

  /** Numbers the event, serialises it once, and gives it to the readers and the journal. */
  private send(event: AGUIEvent): void {
    if (this.keeper.lost || this.isHandedOver) return;
    const { journal } = this.writer;
    const frame = journal.add(event);
    for (const reader of this.readers) reader.next(frame);
    if (this.watchedDeltas?.placeOf(event) === 'first') void this.writer.flush();
    else if (journal.unwrittenSize > EAGER_FLUSH_SIZE) this.writer.flushIfIdle();
    const { limits } = this.settings;
    this.journalSize += frame.json.length;
    if (isOutput(event)) this.outputSize += frame.json.length;
    if (this.outputSize > limits.outputBytes) this.exceed('outputBytes');
    else if (this.journalSize > limits.journalBytes) this.exceed('journalBytes');
    else if (journal.unwrittenSize > limits.unwrittenBytes) this.exceed('unwrittenBytes');
  }

  /** Sends the closing event, which ends every reader's stream. */
  close(event: ClosingEvent): void {
    const frame = new AguiFrame(event, this.writer.journal.lastEvent + 1);
    // Not enumerable, so that a frame which is serialised or logged does not take it along.
    if (event.type === EventType.RUN_ERROR) Object.defineProperty(frame, 'cause', { value: this.control.thrown });
    for (const reader of this.readers) {
      reader.next(frame);
      reader.complete();
    }
  }

  /** Tells the readers that the run goes on elsewhere. */
  move(): void {
    for (const reader of this.readers) reader.error(new RunMoved());
  }

  /** The events after the cursor, which must be at or past the journal's confirmed part. */
  follow(after: number): Observable<AguiFrame> {
    return new Observable((subscriber) => {
      const chunk = this.writer.journal.chunk();
      if (chunk) for (const frame of framesAfter(chunk, after)) subscriber.next(frame);
      this.readers = this.readers.concat(subscriber);
      return () => void (this.readers = this.readers.filter((reader) => reader !== subscriber));
    });
  }

  private exceed(limit: 'outputBytes' | 'journalBytes' | 'unwrittenBytes'): void {
    const isOutage = limit === 'unwrittenBytes' && this.keeper.lastError && !this.writer.refused;
    if (isOutage) return this.keeper.lose('database_unavailable');
    const message = `The run's events passed limits.${limit} (${this.settings.limits[limit]}).`;
    this.control.abort({ code: 'limit_exceeded', message });
  }
}

/** Whether the event adds to what a run holds. A snapshot or a change of the state replaces something instead. */
export function isOutput({ type }: AGUIEvent): boolean {
  return type !== EventType.STATE_SNAPSHOT && type !== EventType.STATE_DELTA && type !== EventType.MESSAGES_SNAPSHOT;
}
