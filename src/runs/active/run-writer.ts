import { setImmediate } from 'node:timers/promises';
import type { RunBlobWriter } from '../../blobs/run-blob-writer.js';
import type { ThreadRecords } from '../../interfaces/records.js';
import { jsonCopy } from '../../protocol/json.js';
import type { Revision } from '../../protocol/revisions.js';
import type { Checkpoint } from '../../sessions/durable.js';
import type { SessionRepository } from '../../sessions/session.repository.js';
import type { Lease, RunInput } from '../../sessions/stored.js';
import type { Ending } from './excerpt.js';
import { Journal, scrubEvents } from './journal.js';
import type { LeaseKeeper } from './lease-keeper.js';
import { UsageLog } from './usage-log.js';

/** Keeps a statement well inside any time limit, unless a single event is larger. */
const CHUNK_SIZE = 4 * 2 ** 20;

/** A run's writes, one at a time and in order. A slow store gets fewer and larger ones. */
export class RunWriter {
  readonly journal = new Journal();
  readonly usage = new UsageLog();
  /** The store has refused a write, so the journal stops short of the run's end. */
  refused = false;
  private readonly lease: Lease;
  private writing?: Promise<void>;
  private closed = false;

  constructor(
    private readonly repository: SessionRepository,
    private readonly keeper: LeaseKeeper,
    private readonly blobs: RunBlobWriter,
    private readonly onRefused: (error: unknown) => void,
  ) {
    this.lease = keeper.lease;
  }

  /** Starts to write the new events and usage, unless a write is under way. */
  flushIfIdle(): void {
    if (!this.writing && (this.journal.unwrittenSize > 0 || this.usage.hasUnwritten)) void this.flush();
  }

  /** Lets an agent that outruns a working store wait for it. During an outage, tokens keep flowing instead. */
  caughtUp(): Promise<void> | undefined {
    return this.journal.unwrittenSize > 2 * CHUNK_SIZE && !this.keeper.lastError ? this.flush() : undefined;
  }

  /** Resolves once the events and the usage so far are written, or cannot be. */
  flush(): Promise<void> {
    const target = this.journal.lastEvent;
    return this.enqueue(async () => {
      if (this.journal.written < target) await this.appendWhile(() => this.journal.written < target);
      else if (this.usage.hasUnwritten) await this.keeper.write(() => this.recordUsage());
    });
  }

  /** Stores what `read` gives when its turn comes, behind the events that it covers. */
  checkpoint(read: () => Checkpoint): Promise<void> {
    return this.enqueue(async () => {
      // Tools that a step starts together then share one write.
      await setImmediate();
      const checkpoint = jsonCopy(read());
      const target = this.journal.lastEvent;
      await this.appendWhile(() => this.journal.written < target);
      if (!this.refused) await this.keeper.write(() => this.repository.runs.checkpoint(this.lease, checkpoint));
    });
  }

  /** Takes revised text out of the events so far, so that no replay shows it. */
  scrub(revision: Revision): void {
    const until = this.journal.lastEvent;
    this.journal.scrub(revision);
    void this.enqueue(() => this.keeper.write(() => this.scrubStored(revision, until)));
  }

  reviseInput(input: RunInput, title: { from: string; to?: string } | undefined): void {
    const write = async (): Promise<boolean> => {
      const stored = await this.blobs.store(input);
      const held = await this.repository.runs.reviseInput(this.lease, stored, title);
      await this.blobs.withdrawRevised(input.messages);
      return held;
    };
    void this.enqueue(() => this.keeper.write(write));
  }

  /** Waits for the writes under way, and leaves no more events than fit in the commit's own statement. */
  close(): Promise<void> | undefined {
    const isLarge = (): boolean => this.journal.unwrittenSize > CHUNK_SIZE;
    if (isLarge()) void this.enqueue(() => this.appendWhile(isLarge));
    this.closed = true;
    return this.writing;
  }

  /** Resolves to true once the run is committed, and to false if the lease is lost. Rejects if the store refuses it. */
  async commit(run: Ending): Promise<boolean> {
    const chunk = this.refused ? undefined : this.journal.chunk();
    const confirmedEvent = this.journal.confirmed;
    this.usage.reportAdded(run.closing.event.usage);
    const ended = { lease: this.lease, chunk, confirmedEvent, usage: this.usage.toWrite(), ...run };
    this.keeper.committing = true;
    return this.keeper.write(() => this.repository.runs.finish(ended));
  }

  records(framework: string | undefined): ThreadRecords {
    const { threads } = this.repository;
    const scope = `${framework}/`;
    return {
      list: async (...prefixes) => {
        const records = await threads.listRecords(
          this.lease,
          prefixes.map((prefix) => scope + prefix),
        );
        const whole = await this.blobs.reader.resolveRecords(this.lease.threadPk, records);
        return whole.map(([key, value]) => [key.slice(scope.length), value]);
      },
      put: async (entries) => {
        const packed: [string, string | null][] = [];
        for (const [key, value] of entries) packed.push([scope + key, value && (await this.blobs.pack(value))]);
        const held = await threads.putRecords(this.lease, packed);
        if (!held) throw new Error('The run has ended, so it can store nothing more.');
      },
    };
  }

  private enqueue(write: () => Promise<unknown>): Promise<void> {
    if (this.closed) return this.writing ?? Promise.resolve();
    const writing = (this.writing?.then(write) ?? write())
      .catch((error: unknown) => {
        this.refused = true;
        this.onRefused(error);
      })
      .then(() => {
        if (this.writing === writing) this.writing = undefined;
      });
    return (this.writing = writing);
  }

  private async appendWhile(isBehind: () => boolean): Promise<void> {
    const append = async (): Promise<boolean> => {
      const chunk = this.journal.chunk(CHUNK_SIZE)!;
      const usage = this.usage.toWrite();
      if (!(await this.repository.journal.append(this.lease, chunk, usage))) return false;
      this.journal.confirm(chunk);
      this.usage.confirm(usage);
      return true;
    };
    while (!this.refused && isBehind() && (await this.keeper.write(append)));
  }

  private async recordUsage(): Promise<boolean> {
    const usage = this.usage.toWrite();
    const held = await this.repository.usage.record(this.lease, usage);
    if (held) this.usage.confirm(usage);
    return held;
  }

  private async scrubStored(revision: Revision, until: number): Promise<boolean> {
    const { journal } = this.repository;
    for (let after = 0; after < until;) {
      const chunks = (await journal.read(this.lease, after))?.chunks ?? [];
      if (!chunks.length) break;
      for (const { lastEvent, events } of chunks) {
        const clean = scrubEvents(events, revision, until - (lastEvent - events.length));
        const differs = clean.some((json, index) => json !== events[index]);
        if (differs && !(await journal.replace(this.lease, { lastEvent, events: clean }))) return false;
        after = lastEvent;
      }
    }
    return true;
  }
}
