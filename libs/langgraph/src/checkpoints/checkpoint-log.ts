import type { Checkpoint, CheckpointMetadata } from '@langchain/langgraph';
import type { ThreadRecords } from '../../../adapter/src/index.js';
import type { NewRecord, StoredValue } from './value-store.js';

export interface Address {
  thread_id: string;
  checkpoint_ns: string;
  checkpoint_id: string;
}

export interface CheckpointEntry {
  at: Address;
  parentId?: string;
  checkpoint: Omit<Checkpoint, 'channel_values'>;
  metadata: CheckpointMetadata;
  values: Record<string, StoredValue>;
}

export interface WritesEntry {
  at: Address;
  taskId: string;
  taskPath: string;
  writes: { channel: string; index: number; value: StoredValue }[];
}

type LogEntry = CheckpointEntry | WritesEntry;

const prefixOf = (segment: string): string => `log/${segment}/`;

/** The same records, with the log's entries among them moved to another segment. */
export const inSegment = (records: NewRecord[], segment: string): NewRecord[] =>
  records.map(([key, value]) => [key.replace(/^log\/[^/]+\//, prefixOf(segment)), value]);

const isAt = ({ at }: LogEntry, wanted: Partial<Address>): boolean =>
  (wanted.checkpoint_id ?? at.checkpoint_id) === at.checkpoint_id &&
  (wanted.checkpoint_ns ?? at.checkpoint_ns) === at.checkpoint_ns &&
  (wanted.thread_id ?? at.thread_id) === at.thread_id;

/**
 * The checkpoints and pending writes of one branch, in the order they were made. A branch is a list of segments.
 * A run writes only to its own, so branches that share their earlier segments never see each other.
 */
export class CheckpointLog {
  private constructor(
    private readonly records: ThreadRecords,
    private readonly prefix: string,
    private readonly entries: Map<string, LogEntry>,
    private position: number,
  ) {}

  static async open(records: ThreadRecords, segments: string[], own: string): Promise<CheckpointLog> {
    const prefixes = segments.map(prefixOf);
    const positionOf = (key: string): number => Number(key.slice(key.lastIndexOf('/') + 1));
    const stored = (prefixes.length > 0 ? await records.list(...prefixes) : []).toSorted(
      ([a], [b]) => positionOf(a) - positionOf(b),
    );
    const entries = new Map(stored.map(([key, json]) => [key, JSON.parse(json) as LogEntry]));
    const last = stored.at(-1);
    return new CheckpointLog(records, prefixOf(own), entries, last ? positionOf(last[0]) : 0);
  }

  /** Newest first. A checkpoint that was put twice counts in its later form. */
  checkpoints(wanted: Partial<Address>): CheckpointEntry[] {
    const found = new Map<string, CheckpointEntry>();
    for (const entry of this.entries.values()) {
      if ('checkpoint' in entry && isAt(entry, wanted)) found.set(JSON.stringify(entry.at), entry);
    }
    return [...found.values()].sort((a, b) => (a.at.checkpoint_id < b.at.checkpoint_id ? 1 : -1));
  }

  writes(at: Address): WritesEntry[] {
    return [...this.entries.values()].filter((entry): entry is WritesEntry => 'writes' in entry && isAt(entry, at));
  }

  /** What a later run can go on from: the newest checkpoint of the graph, and of each subgraph that is paused or has a memory. */
  heads(): CheckpointEntry[] {
    const oldestFirst = this.checkpoints({}).toReversed();
    const newest = [
      ...new Map(oldestFirst.map((each) => [`${each.at.thread_id}|${each.at.checkpoint_ns}`, each])).values(),
    ];
    const ids = new Set(newest.map(({ at }) => at.checkpoint_id));
    // A namespace with a task's id in it ends with the step of the root graph that started the task.
    return newest.filter(({ at, metadata }) => !at.checkpoint_ns.includes(':') || ids.has(metadata.parents['']));
  }

  /** The segments that a later run must read. Their number does not grow with the thread. */
  liveSegments(): string[] {
    return [...new Set([...this.liveEntries().keys()].map((key) => key.split('/')[1]))];
  }

  /** Forgets this segment's entries that nothing goes on from. Returns the keys of all records that are still needed. */
  dropSuperseded(): Set<string> {
    const live = this.liveEntries();
    for (const key of this.entries.keys()) if (key.startsWith(this.prefix) && !live.has(key)) this.entries.delete(key);
    const values = [...live.values()].flatMap((entry) =>
      'writes' in entry ? entry.writes.map(({ value }) => value) : Object.values(entry.values),
    );
    return new Set([...live.keys(), ...values.flatMap((value) => ('key' in value ? value.key : []))]);
  }

  private liveEntries(): Map<string, LogEntry> {
    const byId = new Map(this.checkpoints({}).map((entry) => [entry.at.checkpoint_id, entry]));
    const live = new Set<string>();
    for (const head of this.heads()) {
      // A delta channel is replayed from the last checkpoint that holds its value.
      let replayed = Object.keys(head.metadata.counters_since_delta_snapshot ?? {});
      for (let entry: CheckpointEntry | undefined = head; entry; entry = byId.get(entry.parentId ?? '')) {
        const { at, values, checkpoint } = entry;
        live.add(at.checkpoint_id);
        replayed = replayed.filter((channel) => channel in checkpoint.channel_versions && !(channel in values));
        if (replayed.length === 0) break;
      }
    }
    return new Map([...this.entries].filter(([, { at }]) => live.has(at.checkpoint_id)));
  }

  async append(entry: LogEntry, values: NewRecord[]): Promise<void> {
    const key = `${this.prefix}${++this.position}`;
    const json = JSON.stringify(entry);
    // A copy, because LangGraph goes on changing the checkpoint's version maps.
    this.entries.set(key, JSON.parse(json) as LogEntry);
    await this.records.put([...values, [key, json]]);
  }

  async remove(threadId: string, valueKeys: string[]): Promise<void> {
    const keys = [...this.entries].filter(([, { at }]) => at.thread_id === threadId).map(([key]) => key);
    for (const key of keys) this.entries.delete(key);
    await this.records.put([...keys, ...valueKeys].map((key) => [key, null]));
  }
}
