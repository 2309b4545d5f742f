import { aggregateTokenUsage, type TokenUsage } from '@ag-ui/core';
import { v7 as timeOrderedUuid } from 'uuid';
import { TOKEN_COUNTS } from '../../protocol/token-counts.js';
import type { UsageRecord } from '../../sessions/usage.store.js';

// So that a remote agent's absurd count or name cannot make the run impossible to store.
const MAX_COUNT = 2 ** 40;
const MAX_NAME_LENGTH = 200;

/** A run's usage on this replica, and the records of it that the store has not confirmed. */
export class UsageLog {
  /** What providers have reported. The run's closing event has its sum. */
  readonly reported: TokenUsage[] = [];
  /** Called before each write, to bring the estimates of the calls under way up to date. */
  beforeWrite?: () => void;
  private readonly unwritten = new Map<string, UsageRecord>();

  get hasUnwritten(): boolean {
    return this.unwritten.size > 0;
  }

  /** With an `id`, this replaces an estimate. */
  report(usage: TokenUsage, id?: string): void {
    this.reported.push(usage);
    this.put(usage, false, id);
  }

  /** Returns the id by which to replace the estimate. */
  estimate(usage: TokenUsage, id?: string): string {
    return this.put(usage, true, id);
  }

  /** Counts what interceptors have added to the usage of the closing event. */
  reportAdded(closing: TokenUsage[] = []): void {
    if (sumOf(closing) <= sumOf(this.reported)) return;
    const known = aggregateTokenUsage(this.reported);
    for (const entry of aggregateTokenUsage(closing)) {
      const before = known.find(({ provider, model }) => provider === entry.provider && model === entry.model);
      for (const field of TOKEN_COUNTS) entry[field] &&= Math.max(0, entry[field] - (before?.[field] ?? 0));
      if (totalOf(entry) > 0) this.report(entry);
    }
  }

  /** The records for the next write. Confirm them once they are stored. */
  toWrite(): UsageRecord[] {
    this.beforeWrite?.();
    return [...this.unwritten.values()];
  }

  confirm(written: UsageRecord[]): void {
    // An estimate may have been replaced during the write.
    for (const record of written) if (this.unwritten.get(record.id) === record) this.unwritten.delete(record.id);
  }

  private put(usage: TokenUsage, estimated: boolean, id = timeOrderedUuid()): string {
    const record = { id, estimated, provider: storable(usage.provider), model: storable(usage.model) } as UsageRecord;
    for (const field of TOKEN_COUNTS) record[field] = Math.min(usage[field] ?? 0, MAX_COUNT);
    record.totalTokens = Math.min(totalOf(usage), MAX_COUNT);
    this.unwritten.set(id, record);
    return id;
  }
}

export function totalOf({ inputTokens = 0, outputTokens = 0, totalTokens }: TokenUsage): number {
  return totalTokens || inputTokens + outputTokens;
}

function sumOf(entries: TokenUsage[]): number {
  return entries.reduce((sum, entry) => sum + totalOf(entry), 0);
}

function storable(name = ''): string {
  return name.slice(0, MAX_NAME_LENGTH).toWellFormed().replaceAll('\0', '');
}
