import type { Conversation } from './conversation.js';
import type { Evidence } from './evidence.js';
import type { Node, World } from './world.js';

/** What a fault works with. */
export interface Scene {
  world: World;
  node: Node;
  evidence: Evidence;
  /** Waits for anything from a moment to well past the lease. */
  pause(): Promise<void>;
  conversation(): Conversation;
}
