import { isGraphInterrupt } from '@langchain/langgraph';
import { CheckpointQueue, MISSING_RESULTS, type AgentWriter } from '../../adapter/src/index.js';
import type { Endings } from './endings.js';
import type { NodeRun } from './node-run.js';
import type { LangGraphContext, LangGraphItem } from './types.js';
import type { WorkInFlight } from './work-in-flight.js';

/**
 * Decides when a durable run stores a checkpoint, and holds the graph back until it is stored. That is as a node starts,
 * and not as the step before it ends: a graph that goes on from there would skip a breakpoint between the two.
 */
export class Durability {
  private readonly checkpoints: CheckpointQueue<LangGraphItem>;
  private hitBreakpoint = false;

  constructor(
    context: LangGraphContext,
    writer: AgentWriter,
    readonly work: WorkInFlight,
    endings: Endings,
    /** Of `createAgent`, which is saved only around its tools: before them, middleware may yet mask the model's reply. */
    private readonly toolsNode: string | undefined,
    snapshot: () => Promise<LangGraphItem>,
  ) {
    context.noteUnchecked(() => work.lostReplies.flatMap(({ messageIds }) => messageIds));
    this.checkpoints = new CheckpointQueue(context, writer, {
      isBusy: () => work.isRunning,
      isBarred: () => this.hitBreakpoint || endings.hasIncompleteReply,
      snapshot: async () => ({ items: [await snapshot()], inFlight: work.inFlight }),
    });
  }

  /** Resolves once the node may run. Never, if the run has ended: LangChain would only log a callback's error. */
  async enter(node: NodeRun): Promise<void> {
    this.work.waiting.add(node);
    const startsTools = node.name === this.toolsNode && isRoot(node);
    await (startsTools ? this.checkpoints.save() : this.checkpoints.flush()).catch(() => new Promise(() => {}));
    this.work.start(node);
  }

  leave(node: NodeRun, error?: unknown): void {
    this.work.end(node, error === undefined);
    if (isGraphInterrupt(error)) this.hitBreakpoint ||= error.interrupts.length === 0;
    else if (error !== undefined) return;
    if (!this.toolsNode || node.name === this.toolsNode || !isRoot(node)) this.checkpoints.note();
  }

  /** Resolves once a tool may start. For one that `once` does not run, this is all that keeps it from running twice. */
  async startTool(node: NodeRun, toolCallId: string, isModuleTool: boolean): Promise<void> {
    const { work } = this;
    if (work.wasLost(toolCallId)) throw new Error(MISSING_RESULTS.unknown);
    if (!work.noteTool(node, toolCallId) || isModuleTool || work.started.has(toolCallId)) return;
    // Its result is safe only once its node has ended.
    work.started.set(toolCallId, node);
    await this.checkpoints.save();
  }

  /** Runs one of the graph's own tools, once a later attempt would know that it has started. */
  async once<T>(toolCallId: string, run: () => Promise<T>): Promise<T> {
    this.work.started.set(toolCallId, undefined);
    try {
      await this.checkpoints.save();
      return await run();
    } finally {
      this.work.started.delete(toolCallId);
      this.checkpoints.note();
    }
  }
}

const isRoot = ({ task }: NodeRun): boolean => !task.includes('|');
