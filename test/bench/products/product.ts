import type { IncomingMessage } from 'node:http';
import type { Thread } from '../harness/client.js';
import type { Server } from '../harness/servers.js';

/** A server that runs an agent and stores its threads, and how to talk to it. */
export interface Product {
  name: string;
  /** Installs it and starts its databases. Returns a function that starts a replica on them. */
  prepare(provider: string): Promise<() => Promise<Server>>;
  /** Starts a run, and resolves when its stream does. */
  post(thread: Thread, content: string): Promise<IncomingMessage>;
  /** The reply in a stream's events. Throws if the stream ended in failure. */
  streamedReply(events: any[]): string;
  stored(thread: Thread): Promise<StoredThread>;
}

export interface StoredThread {
  completed: boolean;
  /** The user's message, any tool results and the reply. */
  texts: string[];
}
