import type { LangGraphRunnableConfig } from '@langchain/langgraph';
import type { AdapterContext } from '../../../src/index.js';
import type { ReplyWriter } from '../../adapter/src/index.js';

/** A compiled graph, or what `createAgent` returns. */
export type LangGraphAgent = { lg_is_pregel: boolean } | { graph: { lg_is_pregel: boolean } };

export interface LangGraphOptions extends Pick<
  LangGraphRunnableConfig,
  | 'callbacks'
  | 'configurable'
  | 'context'
  | 'maxConcurrency'
  | 'metadata'
  | 'recursionLimit'
  | 'runName'
  | 'store'
  | 'tags'
> {
  /** Keys of the graph's state that clients see as shared state, and may change. */
  stateKeys?: string[];
}

/** One of LangGraph's interrupts, and the ids under which a client answers it. */
export type Wait =
  | { kind: 'deferred'; id: string }
  | { kind: 'question'; id: string }
  | { kind: 'review'; id: string; batched: boolean; calls: { id: string; name: string }[] };

/** The part of the thread that a checkpoint's messages stand for. */
export interface HistoryWindow {
  /** The id of its first message. */
  first?: string;
  /** Tells apart the module's summaries of what came before. */
  summary?: string;
  /** How many of its entries have items. */
  items: number;
}

/** What a run leaves for the next. The conversation itself is in the checkpoints. */
export interface LangGraphItem {
  /** The part of the checkpoint log that the run wrote. */
  segment: string;
  /** The segments that the next run must read. An item without them needs those of every item before it. */
  segments?: string[];
  window?: HistoryWindow;
  waits?: Wait[];
  /** Calls whose results the graph's state lacks, as pairs of id and tool name. */
  openCalls?: [id: string, name: string][];
  /** Of those calls, the `Command`s that tools have returned, serialised as in a checkpoint. */
  commands?: [id: string, type: string, data: Uint8Array][];
  /** Ids of user messages that came during a pause which is not over yet. */
  unread?: string[];
  /** Only in a checkpoint of a durable run. Such an item is for that run's next attempt, and later runs skip it. */
  progress?: Progress;
}

/** A reply that clients have, with the id and the text that the graph has of it. */
export interface ShownReply {
  id: string;
  text: string;
  written: ReplyWriter['written'];
}

/** What the nodes' outputs have come to so far. */
export interface OutputProgress {
  /** The ids of this run's messages that clients have or must not get. */
  seen: string[];
  blankReplies: string[];
  replies: ShownReply[];
  result?: unknown;
}

/** What is left of the work in flight if the replica is lost. */
export interface LostWork {
  /** The calls whose own tools are at work. They get "outcome unknown", and their nodes go on with that. */
  started: string[];
  /** The calls that no node will come back to. */
  abandoned: [id: string, status: 'unknown' | 'not_run'][];
}

/** How far a durable run has come. */
export interface Progress {
  runId: string;
  /** The segments that the run began with. */
  base: string[];
  /** The graph's newest checkpoints and their values. They reach the thread's records only when the run ends well. */
  records: [key: string, value: string][];
  outputs: OutputProgress;
  lost: LostWork;
  /** What the model wrote as the arguments of the open calls. */
  arguments: [id: string, text: string][];
  /** LangGraph's resume map, for the nodes that run again. */
  resume?: Record<string, unknown>;
  /** The graph's values of the `stateKeys`, as they were last shared. */
  shared: [key: string, value: unknown][];
  repeatable: boolean;
}

export type LangGraphContext = AdapterContext<LangGraphItem, LangGraphOptions>;
