/** Text under string keys, kept per thread and framework. Writes check the run's lease. */
export interface ThreadRecords {
  /** The records whose keys start with any of the prefixes, in key order. */
  list(...prefixes: string[]): Promise<[key: string, value: string][]>;
  /** Writes all entries in one statement. `null` deletes a key. Neither keys nor values may hold U+0000. */
  put(entries: [key: string, value: string | null][]): Promise<void>;
}
