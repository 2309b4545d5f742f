/** The far end of a stream, for the things that an Observable cannot express. Every member is optional. */
export interface StreamReader {
  /** The path under which this reader reaches the module's routes, for links to attachments. */
  readonly basePath?: string;
  /** The request was accepted, but its first event can be long in coming. */
  keepAlive?(): void;
  /** Resolves once the reader can take more, or is gone. Only replays wait for it: a live run never does. */
  caughtUp?(): Promise<void>;
}
