import { isDeepStrictEqual } from 'node:util';
import type { RunnableConfig } from '@langchain/core/runnables';
import {
  BaseCheckpointSaver,
  compareWritesSortKeys,
  INTERRUPT,
  WRITES_IDX_MAP,
  writesSortKey,
  type ChannelVersions,
  type Checkpoint,
  type CheckpointListOptions,
  type CheckpointMetadata,
  type CheckpointPendingWrite,
  type CheckpointTuple,
  type PendingWrite,
} from '@langchain/langgraph-checkpoint';
import type { ThreadRecords } from '../../../adapter/src/index.js';
import type { BufferedRecords } from './buffered-records.js';
import { CheckpointLog, type Address, type CheckpointEntry, type WritesEntry } from './checkpoint-log.js';
import { ValueStore, type NewRecord, type StoredValue } from './value-store.js';

function addressOf({ configurable }: RunnableConfig, checkpointId: string | undefined): Address {
  const { thread_id, checkpoint_ns = '' } = (configurable ?? {}) as Partial<Address>;
  if (thread_id === undefined) throw new Error('A checkpoint cannot be saved without configurable.thread_id.');
  if (checkpointId === undefined) throw new Error('Writes cannot be saved without configurable.checkpoint_id.');
  return { thread_id, checkpoint_ns, checkpoint_id: checkpointId };
}

/** LangGraph's checkpoints in a thread's records. It reads the branch once: the run's lease keeps other writers out. */
export class ThreadCheckpointSaver extends BaseCheckpointSaver {
  private readonly stores = new Map<string, ValueStore>();

  private constructor(
    private readonly records: ThreadRecords,
    readonly log: CheckpointLog,
    private readonly buffer?: BufferedRecords,
  ) {
    super();
  }

  /** Reads `segments`, and writes to the segment `own`. */
  static async open(records: ThreadRecords, segments: string[], own: string): Promise<ThreadCheckpointSaver> {
    return new ThreadCheckpointSaver(records, await CheckpointLog.open(records, segments, own));
  }

  /** For a graph that saves after every step. `compact` keeps that from piling up. */
  static async openCompacting(
    buffer: BufferedRecords,
    segments: string[],
    own: string,
  ): Promise<ThreadCheckpointSaver> {
    return new ThreadCheckpointSaver(buffer, await CheckpointLog.open(buffer, segments, own), buffer);
  }

  /** Drops what later steps have superseded, such as the state before a guardrail masked it. */
  compact(): void {
    if (!this.buffer) return;
    const needed = this.log.dropSuperseded();
    for (const [key] of this.buffer.written) {
      if (needed.has(key)) continue;
      this.buffer.held.delete(key);
      for (const store of this.stores.values()) store.forget(key);
    }
  }

  latestId(threadId: string): string | undefined {
    return this.log.checkpoints({ thread_id: threadId, checkpoint_ns: '' }).at(0)?.at.checkpoint_id;
  }

  /** The ids of the interrupts whose tasks have raised others since. */
  async replacedInterrupts(): Promise<Set<string | undefined>> {
    const replaced = new Set<string | undefined>();
    for (const { at } of this.log.heads()) {
      const newest = new Map<string, StoredValue[]>();
      for (const { taskId, writes } of this.log.writes(at)) {
        const raised = writes.flatMap(({ channel, value }) => (channel === INTERRUPT ? value : []));
        if (raised.length === 0) continue;
        const earlier = await this.valuesOf(at).load(newest.get(taskId) ?? []);
        for (const { id } of earlier.flat() as { id?: string }[]) replaced.add(id);
        newest.set(taskId, raised);
      }
    }
    return replaced;
  }

  /** Gives the graph other messages, and takes those that it `dropped` from the subgraphs that hold them too. */
  async replaceMessages(messages: unknown[], dropped: Set<unknown>): Promise<void> {
    for (const head of this.log.heads()) {
      const store = this.valuesOf(head.at);
      let kept = messages;
      if (head.at.checkpoint_ns !== '') {
        const [own] = await store.load('messages' in head.values ? [head.values.messages] : []);
        if (!Array.isArray(own)) continue;
        kept = (own as { id?: string }[]).filter(({ id }) => !id || !dropped.has(id));
        if (kept.length === own.length) continue;
      }
      const batch: NewRecord[] = [];
      await this.log.append({ ...head, values: { ...head.values, messages: await store.store(kept, batch) } }, batch);
    }
  }

  async getTuple({ configurable }: RunnableConfig): Promise<CheckpointTuple | undefined> {
    const { thread_id, checkpoint_ns = '', checkpoint_id } = (configurable ?? {}) as Partial<Address>;
    if (thread_id === undefined) return undefined;
    const [entry] = this.log.checkpoints({ thread_id, checkpoint_ns, checkpoint_id: checkpoint_id || undefined });
    return entry && this.tupleOf(entry);
  }

  async *list(config: RunnableConfig, options: CheckpointListOptions = {}): AsyncGenerator<CheckpointTuple> {
    const before = options.before?.configurable?.checkpoint_id as string | undefined;
    const filter = Object.entries(options.filter ?? {});
    const entries = this.log
      .checkpoints(config.configurable ?? {})
      .filter(({ at }) => !before || at.checkpoint_id < before)
      .filter(({ metadata }) => filter.every(([key, value]) => isDeepStrictEqual(Reflect.get(metadata, key), value)));
    for (const entry of entries.slice(0, options.limit)) yield await this.tupleOf(entry);
  }

  async put(
    config: RunnableConfig,
    { channel_values: channelValues, ...checkpoint }: Checkpoint,
    metadata: CheckpointMetadata,
    newVersions: ChannelVersions,
  ): Promise<RunnableConfig> {
    const at = addressOf(config, checkpoint.id);
    const parentId = config.configurable?.checkpoint_id as string | undefined;
    const parent = parentId ? this.log.checkpoints({ ...at, checkpoint_id: parentId }).at(0) : undefined;
    const batch: NewRecord[] = [];
    const values: Record<string, StoredValue> = {};
    for (const [channel, value] of Object.entries(channelValues)) {
      const stored = channel in newVersions ? await this.valuesOf(at).store(value, batch) : parent?.values[channel];
      if (stored) values[channel] = stored;
    }
    await this.log.append({ at, parentId, checkpoint, metadata, values }, batch);
    return { configurable: { ...at } };
  }

  async putWrites(config: RunnableConfig, pending: PendingWrite[], taskId: string, taskPath = ''): Promise<void> {
    const at = addressOf(config, config.configurable?.checkpoint_id as string | undefined);
    const batch: NewRecord[] = [];
    const writes: WritesEntry['writes'] = [];
    for (const [position, [channel, value]] of pending.entries()) {
      const index = WRITES_IDX_MAP[channel] ?? position;
      writes.push({ channel, index, value: await this.valuesOf(at).store(value, batch) });
    }
    await this.log.append({ at, taskId, taskPath, writes }, batch);
  }

  async deleteThread(threadId: string): Promise<void> {
    const values = await this.records.list(this.valuesOf({ thread_id: threadId }).prefix);
    this.stores.delete(threadId);
    await this.log.remove(
      threadId,
      values.map(([key]) => key),
    );
  }

  private valuesOf({ thread_id: threadId }: Pick<Address, 'thread_id'>): ValueStore {
    const { buffer } = this;
    const isHeld = buffer && ((key: string): boolean => buffer.held.has(key));
    const store = this.stores.get(threadId) ?? new ValueStore(this.records, this.serde, threadId, isHeld);
    this.stores.set(threadId, store);
    return store;
  }

  private async tupleOf({ at, parentId, values, ...entry }: CheckpointEntry): Promise<CheckpointTuple> {
    const loaded = await this.valuesOf(at).load(Object.values(values));
    const checkpoint: Checkpoint = {
      ...structuredClone(entry.checkpoint),
      channel_values: Object.fromEntries(Object.keys(values).map((channel, index) => [channel, loaded[index]])),
    };
    const parent = parentId === undefined ? undefined : { ...at, checkpoint_id: parentId };
    return {
      config: { configurable: { ...at } },
      checkpoint,
      metadata: structuredClone(entry.metadata),
      pendingWrites: await this.pendingWrites(at),
      ...(parent && { parentConfig: { configurable: parent } }),
    };
  }

  private async pendingWrites(at: Address): Promise<CheckpointPendingWrite[]> {
    const unique = new Map<string, Omit<WritesEntry, 'writes' | 'at'> & WritesEntry['writes'][number]>();
    for (const { taskId, taskPath, writes } of this.log.writes(at)) {
      for (const write of writes) {
        // The first of a task's ordinary writes stands; errors, interrupts and resumes (below 0) are replaced.
        const slot = `${taskId}/${write.index}`;
        if (write.index < 0 || !unique.has(slot)) unique.set(slot, { taskId, taskPath, ...write });
      }
    }
    const writes = [...unique.values()].sort((a, b) =>
      compareWritesSortKeys(writesSortKey(a.taskPath, a.taskId, a.index), writesSortKey(b.taskPath, b.taskId, b.index)),
    );
    const loaded = await this.valuesOf(at).load(writes.map(({ value }) => value));
    return writes.map(({ taskId, channel }, index) => [taskId, channel, loaded[index]]);
  }
}
