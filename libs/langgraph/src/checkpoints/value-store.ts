import { createHash, randomUUID } from 'node:crypto';
import type { BaseCheckpointSaver } from '@langchain/langgraph';
import type { ThreadRecords } from '../../../adapter/src/index.js';

/** A short value travels with its checkpoint; any other has a record of its own. */
export type StoredValue = { text: string } | { key: string };
export type NewRecord = [key: string, value: string];

/** The first line of a record. The value is the first `shared` items of `base`, then one item per further line. */
interface Head {
  list: boolean;
  base?: string;
  shared?: number;
}

interface Serialised {
  key: string;
  list: boolean;
  items: string[];
  /** How many lines must be read to assemble it. */
  lines: number;
  /** This run wrote it, and may drop it again, so nothing builds on it. */
  isProvisional?: boolean;
}

const SHORT = 120;

/** A record and everything it builds on share a prefix, so one query fetches them all. */
const familyOf = (key: string): string => key.slice(0, key.lastIndexOf('/') + 1);

/** Stores channel values so that a list that grows, such as `messages`, costs only its new items. */
export class ValueStore {
  readonly prefix: string;
  private readonly fetched = new Map<string, string>();
  private readonly known = new Map<string, Serialised>();

  constructor(
    private readonly records: ThreadRecords,
    private readonly serde: BaseCheckpointSaver['serde'],
    threadId: string,
    /** Present if the run saves many checkpoints and keeps only the last: whether a record is not stored yet. */
    private readonly isHeld?: (key: string) => boolean,
  ) {
    this.prefix = `value/${createHash('sha256').update(threadId).digest('hex').slice(0, 16)}/`;
  }

  /** Adds what must be written to `batch`. */
  async store(value: unknown, batch: NewRecord[]): Promise<StoredValue> {
    const list = Array.isArray(value) && value.length > 0;
    const items = await Promise.all((list ? value : [value]).map((item) => this.serialise(item)));
    if (!list && items[0].length <= SHORT) return { text: items[0] };

    const { base, shared } = this.closest(list, items);
    if (base && shared === items.length && shared === base.items.length) return { key: base.key };
    const key = base ? `${familyOf(base.key)}${randomUUID()}` : `${this.prefix}${randomUUID()}/first`;
    const head: Head = base ? { list, base: base.key, shared } : { list };
    batch.push([key, [JSON.stringify(head), ...items.slice(shared)].join('\n')]);
    const lines = (base?.lines ?? 0) + 1 + items.length - shared;
    this.known.set(key, { key, list, items, lines, isProvisional: this.isHeld !== undefined });
    return { key };
  }

  forget(key: string): void {
    this.known.delete(key);
  }

  async load(values: StoredValue[]): Promise<unknown[]> {
    const missing = values.flatMap((value) => ('key' in value && !this.known.has(value.key) ? [value.key] : []));
    if (missing.length > 0) {
      for (const [key, record] of await this.records.list(...new Set(missing.map(familyOf)))) {
        this.fetched.set(key, record);
      }
      for (const key of missing) this.known.set(key, { ...this.assemble(key), isProvisional: this.isHeld?.(key) });
    }
    return Promise.all(
      values.map(async (value) => {
        if ('text' in value) return this.revive(value.text);
        const { list, items } = this.known.get(value.key)!;
        const revived = await Promise.all(items.map((item) => this.revive(item)));
        return list ? revived : revived[0];
      }),
    );
  }

  private closest(list: boolean, items: string[]): { base?: Serialised; shared: number } {
    let best: { base?: Serialised; shared: number } = { shared: 0 };
    for (const base of this.known.values()) {
      // A list whose items keep being replaced or dropped starts afresh, so that reading it costs what it holds.
      if (base.isProvisional || base.list !== list || base.lines > 3 * items.length + 8) continue;
      const difference = items.findIndex((item, index) => item !== base.items[index]);
      const shared = difference === -1 ? items.length : difference;
      if (shared > best.shared) best = { base, shared };
    }
    return best;
  }

  private assemble(key: string): Serialised {
    const chain: { head: Head; lines: string[] }[] = [];
    for (let next: string | undefined = key; next; next = chain.at(-1)!.head.base) {
      const record = this.fetched.get(next);
      if (record === undefined) throw new Error(`The checkpoint record ${next} is missing.`);
      const [head, ...lines] = record.split('\n');
      chain.push({ head: JSON.parse(head) as Head, lines });
    }
    const items: string[] = [];
    for (const { head, lines } of chain.toReversed()) {
      items.length = head.shared ?? 0;
      for (const line of lines) items.push(line);
    }
    const lines = chain.reduce((sum, record) => sum + 1 + record.lines.length, 0);
    return { key, list: chain[0].head.list, items, lines };
  }

  private async serialise(value: unknown): Promise<string> {
    const [type, bytes] = await this.serde.dumpsTyped(value);
    return `${type} ${Buffer.from(bytes).toString(type === 'json' ? 'utf8' : 'base64')}`;
  }

  private revive(text: string): Promise<unknown> {
    const type = text.slice(0, text.indexOf(' '));
    const data = text.slice(type.length + 1);
    return this.serde.loadsTyped(type, type === 'json' ? data : new Uint8Array(Buffer.from(data, 'base64')));
  }
}
