import type { ThreadRecords } from '../../../adapter/src/index.js';

/** Holds writes back. LangGraph also saves a run that fails, whose state may hold what a guardrail blocked. */
export class BufferedRecords implements ThreadRecords {
  readonly held = new Map<string, string | null>();

  constructor(private readonly records: ThreadRecords) {}

  get written(): [key: string, value: string][] {
    return [...this.held].filter((entry): entry is [string, string] => entry[1] !== null);
  }

  async list(...prefixes: string[]): ReturnType<ThreadRecords['list']> {
    const stored = await this.records.list(...prefixes);
    const held = this.written.filter(([key]) => prefixes.some((prefix) => key.startsWith(prefix)));
    return [...stored.filter(([key]) => !this.held.has(key)), ...held];
  }

  put(entries: Parameters<ThreadRecords['put']>[0]): Promise<void> {
    for (const [key, value] of entries) this.held.set(key, value);
    return Promise.resolve();
  }

  async flush(): Promise<void> {
    const entries = [...this.held];
    this.held.clear();
    if (entries.length > 0) await this.records.put(entries);
  }
}
