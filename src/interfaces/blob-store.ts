/** Holds the bytes of attachments and large values. The module keeps track of whose they are, and of when they go. */
export interface AguiBlobStore {
  /** `key` is a UUID that is never written twice. Rejects if `bytes` throws. */
  put(key: string, bytes: AsyncIterable<Uint8Array>): Promise<void>;
  get(key: string): AsyncIterable<Uint8Array>;
  /** Also removes what an unfinished `put` has left. Succeeds if there is nothing. */
  delete(key: string): Promise<void>;
}
