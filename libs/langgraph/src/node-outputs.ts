import { AIMessage, type BaseMessage } from '@langchain/core/messages';
import { isGraphBubbleUp } from '@langchain/langgraph';
import { AguiRunError } from '../../../src/index.js';
import { adapterError, type AgentWriter } from '../../adapter/src/index.js';
import { isGuardrail, type Endings } from './endings.js';
import { endsAtLimit, isRetryFailure, originalError, piiMatches } from './internals.js';
import { messagesIn } from './node-messages.js';
import { NO_RESULT, type NodeRun } from './node-run.js';
import type { ModelCall } from './replies/model-call.js';
import { isBlank } from './replies/repair.js';
import type { Rewrites } from './rewrites.js';
import type { RunTools } from './run-tools.js';
import type { OutputProgress } from './types.js';

const resultIn = (value: unknown): unknown => (value as { structuredResponse?: unknown } | null)?.structuredResponse;

/** Turns what the nodes of one run return or throw into the thread's messages, the run's result and its ending. */
export class NodeOutputs {
  /** The ids of replies that must not stay in the graph's state. */
  readonly blankReplies = new Set<string | undefined>();
  result?: unknown;
  /** Whether a node has finished, or has run beside the one that failed. */
  progressed = false;
  /** The messages that clients have or must not get, by id or, before the graph gives them one, by themselves. */
  private readonly seen = new Set<string | BaseMessage>();
  /** Those of them that came from the graph's state, and so come again. */
  private readonly given = new Set<string | BaseMessage>();
  /** The nodes that have not finished, by task. */
  private readonly unfinished = new Map<string, NodeRun>();
  private readonly handled = new Set<unknown>();
  private readonly subagentFailures = new Map<AgentWriter, unknown>();

  constructor(
    readonly endings: Endings,
    private readonly tools: RunTools,
    private readonly rewrites: Rewrites,
  ) {}

  get progress(): OutputProgress {
    const written = [...this.seen].filter((each) => !this.given.has(each));
    return {
      seen: written.flatMap((each) => (typeof each === 'string' ? each : (each.id ?? []))),
      blankReplies: [...this.blankReplies].flatMap((id) => id ?? []),
      replies: this.rewrites.shown,
      result: this.result,
    };
  }

  restore({ seen, blankReplies, replies, result }: OutputProgress): void {
    for (const id of seen) this.seen.add(id);
    for (const id of blankReplies) this.blankReplies.add(id);
    this.rewrites.restore(replies);
    this.result = result;
  }

  start(node: NodeRun): void {
    this.unfinished.get(node.task)?.withdraw();
    this.unfinished.set(node.task, node);
    this.progressed ||= [...this.unfinished.keys()].some((task) => !node.task.startsWith(task));
    for (const message of node.given) {
      if (!this.hasSeen(message)) this.given.add(message.id ?? message);
      this.markSeen(message);
    }
    node.writer.startStep(node.name);
  }

  endModelCall(node: NodeRun | undefined, { message, reader, failure }: ModelCall): void {
    if (message?.id && isBlank(message)) this.blankReplies.add(message.id);
    if (!node || !reader) return;
    if (node.writer.subagentRunId) this.subagentFailures.set(node.writer, failure);
    else this.endings.noteReply(node.key, failure);
    if (!message) return;
    this.markSeen(message);
    this.rewrites.track(message, reader);
  }

  async end(node: NodeRun, output: unknown): Promise<void> {
    this.unfinished.delete(node.task);
    const returned = messagesIn(output);
    const fresh = returned.filter((message) => !this.hasSeen(message));
    for (const message of fresh) this.markSeen(message);
    const { failure, error, message: reply } = node.lastCall ?? {};

    if (error && fresh.some(isRetryFailure)) return this.endings.abort(failure ?? error);
    this.progressed = true;
    if (!node.writer.subagentRunId) {
      if (endsAtLimit(node.name, output, returned.slice(-1))) {
        return this.endings.abort(adapterError('max_turns', `${node.name} reached its limit.`));
      }
      if (resultIn(output) !== resultIn(node.inputs)) this.result = resultIn(output) ?? this.result;
    }
    // Calls are the one part of an incomplete reply that must not reach the next node.
    if (failure && reply?.tool_calls?.length) return this.endings.abort(failure);
    const saved = this.rewrites.follow(node.given, returned);
    node.end(returned, fresh, this.rewrites, this.tools);
    node.writer.finishStep(node.name);
    await saved;
  }

  /** The node has sent its parent graph elsewhere. A handoff may leave its own call out of the state. */
  async handOver(node: NodeRun, command: unknown): Promise<void> {
    await this.end(node, command);
    for (const id of node.toolCallIds.filter((each) => node.writer.calls.has(each))) {
      node.writer.result(id, NO_RESULT);
      node.writer.calls.delete(id);
    }
  }

  async fail(node: NodeRun, thrown: unknown): Promise<void> {
    node.writer.finishStep(node.name);
    const error = originalError(thrown);
    if (isGraphBubbleUp(error as Error)) this.unfinished.delete(node.task);
    // The error passes every node on its way up. The first is the guardrail.
    if (!isGuardrail(error) || this.handled.has(error)) return;
    this.handled.add(error);
    if (node.lastCall) return node.withdraw();
    const matches = piiMatches(error);
    const found = matches && node.given.filter(({ text }) => matches.some((match) => text.includes(match)));
    await this.rewrites.block(found ?? node.given.slice(-1));
  }

  /** Only a subagent's last reply can become a message of its parent, if a node returns it. */
  endSubagent(writer: AgentWriter, output: unknown): void {
    const messages = messagesIn(output);
    for (const message of messages) this.markSeen(message);
    const last = messages.at(-1);
    if (AIMessage.isInstance(last) && !last.tool_calls?.length) {
      this.seen.delete(last);
      this.seen.delete(last.id ?? last);
    }
    const failure = this.subagentFailures.get(writer);
    if (failure) writer.fail(failure instanceof AguiRunError ? failure.message : undefined);
    else writer.finish();
  }

  private hasSeen(message: BaseMessage): boolean {
    return this.seen.has(message.id ?? message) || this.seen.has(message);
  }

  private markSeen(message: BaseMessage): void {
    this.seen.add(message.id ?? message);
  }
}
