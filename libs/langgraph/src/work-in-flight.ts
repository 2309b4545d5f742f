import type { AguiRun } from '../../../src/index.js';
import type { AgentWriter, ReplyWriter } from '../../adapter/src/index.js';
import type { NodeRun } from './node-run.js';
import type { LostWork } from './types.js';

/** What a durable run's graph is in the middle of, and what would be left of that if its replica were lost. */
export class WorkInFlight {
  /** The nodes that wait for a checkpoint before they run. */
  readonly waiting = new Set<NodeRun>();
  /** The calls whose own tools have started and have no result yet, with the node if only its end brings one. */
  readonly started = new Map<string, NodeRun | undefined>();
  private lostCalls: string[] = [];
  private readonly running = new Set<NodeRun>();
  /** By task, the nodes that a later attempt would run again: those that run, have paused or have failed. */
  private readonly unfinished = new Map<string, { node: NodeRun; calls: string[] }>();
  /** By subagent, the calls that it works on, directly or through its parents. */
  private readonly delegated = new Map<string | undefined, string[]>();
  private readonly subagentsInTools = new Set<AgentWriter>();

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

  /** What a later attempt takes back. A subagent is lost with its tool, maybe before the node that masks its text. */
  get lostReplies(): ReplyWriter[] {
    return [...this.unfinishedReplies, ...[...this.subagentsInTools].flatMap(({ replies }) => replies)];
  }

  get lost(): LostWork {
    const replies = this.unfinishedReplies;
    const abandoned = [...this.writer.calls].flatMap(([id, { reply, phase }]): LostWork['abandoned'] => {
      const owner = reply ? reply.subagentRunId : this.ownerOfEarlier(id);
      const isLost =
        (reply && replies.includes(reply)) || this.delegated.get(owner)?.some((up) => this.started.has(up));
      return isLost ? [[id, phase === 'streaming' ? 'not_run' : 'unknown']] : [];
    });
    const started = [...this.started.keys(), ...this.lostCalls.filter((id) => this.wasLost(id))];
    return { started, abandoned };
  }

  start(node: NodeRun): void {
    this.waiting.delete(node);
    this.running.add(node);
    this.unfinished.set(node.task, { node, calls: [] });
  }

  end(node: NodeRun, finished: boolean): void {
    this.running.delete(node);
    if (!finished) return;
    this.unfinished.delete(node.task);
    for (const [id, owner] of this.started) if (owner?.task === node.task) this.started.delete(id);
  }

  /** Whether this call's own tool was at work when an earlier attempt was lost. Some providers use an id again. */
  wasLost(toolCallId: string): boolean {
    const call = this.writer.calls.get(toolCallId);
    return call !== undefined && !call.reply && this.lostCalls.includes(toolCallId);
  }

  /** True if the node found the call in the graph's state, so that it has the same id in every attempt. */
  noteTool(node: NodeRun, toolCallId: string): boolean {
    const call = this.writer.calls.get(toolCallId);
    if (call && !(call.reply && node.replies.includes(call.reply))) return true;
    this.unfinished.get(node.task)?.calls.push(toolCallId);
    return false;
  }

  startSubagent(subagent: AgentWriter, parent: AgentWriter, toolCallId: string | undefined): void {
    const calls = [...(this.delegated.get(parent.subagentRunId) ?? []), ...(toolCallId ? [toolCallId] : [])];
    this.delegated.set(subagent.subagentRunId, calls);
    if (calls.length > 0) this.subagentsInTools.add(subagent);
  }

  endSubagent(subagent: AgentWriter): void {
    this.subagentsInTools.delete(subagent);
  }

  /** Closes the calls that an earlier attempt has left half done. */
  settle({ started, abandoned }: LostWork): void {
    const { writer } = this;
    this.lostCalls = started;
    for (const [id, status] of abandoned) {
      writer.missingResult(id, status);
      writer.calls.delete(id);
    }
    for (const id of started) if (writer.calls.has(id)) writer.missingResult(id, 'unknown');
  }

  private get unfinishedReplies(): ReplyWriter[] {
    return [...this.unfinished.values()].flatMap(({ node }) => node.replies);
  }

  private ownerOfEarlier(toolCallId: string): string | undefined {
    if (this.delegated.size === 0) return undefined;
    return this.run.messages.findLast(
      (message) => message.role === 'assistant' && message.toolCalls?.some(({ id }) => id === toolCallId),
    )?.subagentRunId;
  }
}
