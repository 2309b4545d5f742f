import { AIMessage } from '@langchain/core/messages';
import type { AguiRun } from '../../../src/index.js';
import { MISSING_RESULTS, type AgentWriter } from '../../adapter/src/index.js';
import type { NodeRun } from './node-run.js';
import type { LostWork } from './types.js';

/** What a durable run's graph is in the middle of, and what would be left of that if its replica were lost. */
export class WorkInFlight {
  /** The nodes that wait for a checkpoint before they run. */
  readonly waiting = new Set<NodeRun>();
  /** The calls whose own tools are at work. */
  readonly started = new Set<string>();
  private readonly running = new Set<NodeRun>();
  /** By task, the nodes that a later attempt would run again: those that run, have paused or have failed. */
  private readonly unfinished = new Map<string, { node: NodeRun; calls: string[] }>();
  /** By subagent, the calls that it works on, directly or through its parents. */
  private readonly delegated = new Map<string | undefined, string[]>();

  constructor(
    private readonly writer: AgentWriter,
    private readonly run: AguiRun,
  ) {}

  get isRunning(): boolean {
    return this.running.size > 0;
  }

  /** The calls that would be made again under other ids. Nothing if the run can move without repeating any work. */
  get inFlight(): string[] | undefined {
    const waiting = [...this.waiting];
    const isIdle = (node: NodeRun): boolean =>
      node.runningTools === 0 && !node.lastCall && waiting.some(({ task }) => task.startsWith(`${node.task}|`));
    const calls = [...this.unfinished.values()].flatMap((each) => each.calls);
    return calls.length === 0 && [...this.running].every(isIdle) ? undefined : calls;
  }

  get lost(): LostWork {
    const replies = [...this.unfinished.values()].flatMap(({ node }) => node.replies);
    const abandoned = [...this.writer.calls].flatMap(([id, { reply, phase }]): LostWork['abandoned'] => {
      const owner = reply ? reply.subagentRunId : this.ownerOfEarlier(id);
      const isLost =
        (reply && replies.includes(reply)) || this.delegated.get(owner)?.some((up) => this.started.has(up));
      return isLost ? [[id, phase === 'streaming' ? 'not_run' : 'unknown']] : [];
    });
    return { replies: replies.map(({ written }) => written), started: [...this.started], abandoned };
  }

  start(node: NodeRun): void {
    this.waiting.delete(node);
    this.running.add(node);
    this.unfinished.set(node.task, { node, calls: [] });
  }

  end(node: NodeRun, finished: boolean): void {
    this.running.delete(node);
    if (finished) this.unfinished.delete(node.task);
  }

  /** A call that the node found in the graph's state has the same id in every attempt. */
  noteTool(node: NodeRun, toolCallId: string | undefined): void {
    const reply = node.given.findLast((message) => AIMessage.isInstance(message));
    if (toolCallId && !reply?.tool_calls?.some(({ id }) => id === toolCallId))
      this.unfinished.get(node.task)?.calls.push(toolCallId);
  }

  noteSubagent(id: string, parentId: string | undefined, toolCallId: string | undefined): void {
    this.delegated.set(id, [...(this.delegated.get(parentId) ?? []), ...(toolCallId ? [toolCallId] : [])]);
  }

  /** Takes back and closes what an earlier attempt has left half done. */
  settle({ replies, started, abandoned }: LostWork): void {
    const { writer } = this;
    for (const written of replies) writer.continueReply(written).withdraw();
    for (const [id, status] of abandoned) {
      writer.result(id, MISSING_RESULTS[status], status);
      writer.calls.delete(id);
    }
    for (const id of started) if (writer.calls.has(id)) writer.result(id, MISSING_RESULTS.unknown, 'unknown');
  }

  private ownerOfEarlier(toolCallId: string): string | undefined {
    if (this.delegated.size === 0) return undefined;
    return this.run.messages.findLast(
      (message) => message.role === 'assistant' && message.toolCalls?.some(({ id }) => id === toolCallId),
    )?.subagentRunId;
  }
}
