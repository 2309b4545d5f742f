import type { ThreadRecords } from '../../../adapter/src/index.js';

/** Holds writes back. LangGraph also saves a run that fails, whose state may hold what a guardrail blocked. */
export class BufferedRecords implements ThreadRecords {
  private readonly held: Parameters<ThreadRecords['put']>[0] = [];

  constructor(private readonly records: ThreadRecords) {}

  /** Gives only what is stored. The saver remembers what it has put. */
  list(...prefixes: string[]): ReturnType<ThreadRecords['list']> {
    return this.records.list(...prefixes);
  }

  put(entries: Parameters<ThreadRecords['put']>[0]): Promise<void> {
    this.held.push(...entries);
    return Promise.resolve();
  }

  async flush(): Promise<void> {
    if (this.held.length > 0) await this.records.put(this.held.splice(0));
  }
}
