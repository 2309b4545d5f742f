import { createHash } from 'node:crypto';
import type { Interrupt } from '@ag-ui/core';
import { BaseCallbackHandler, type HandleLLMNewTokenCallbackFields } from '@langchain/core/callbacks/base';
import type { Serialized } from '@langchain/core/load/serializable';
import { AIMessage, ToolMessage, type AIMessageChunk, type BaseMessage } from '@langchain/core/messages';
import type { ChatGeneration, ChatGenerationChunk, LLMResult } from '@langchain/core/outputs';
import { isGraphBubbleUp, isGraphInterrupt, isParentCommand, type GraphInterrupt } from '@langchain/langgraph';
import { parseArguments, type AgentWriter, type ReplyWriter } from '../../adapter/src/index.js';
import { isGraphRun } from './internals.js';
import { messagesIn } from './node-messages.js';
import { ReplyReader } from './reply-reader.js';
import type { RunTools } from './run-tools.js';
import { usageOf } from './usage.js';

type Metadata = Record<string, unknown> | undefined;

type Origin = Pick<Interrupt, 'subagentRunId' | 'toolCallId'>;

/** A running graph, node, tool or model call, and where it stands in the tree. */
interface Span {
  kind?: 'graph' | 'subgraph' | 'node';
  name?: string;
  writer: AgentWriter;
  /** What the models in the nearest node have replied. */
  nodeReplies?: ReplyWriter[];
  toolCallId?: string;
  metadata?: Metadata;
  silent?: boolean;
  reader?: ReplyReader;
}

/**
 * Translates a graph's callbacks into events. Unlike the `messages` stream mode, which is fed from a queue that
 * the whole process shares, they come in order with the tools' execution and tell which run each belongs to.
 */
export class GraphObserver extends BaseCallbackHandler {
  readonly name = 'agui';
  readonly lc_prefer_streaming = true;
  override awaitHandlers = true;
  /** Where each interrupt was raised. One that names its call is answered at most once, so that the tool is too. */
  readonly interruptOrigins = new Map<string | undefined, Origin>();
  private readonly spans = new Map<string | undefined, Span>();
  private readonly seen = new Set<string | BaseMessage>();
  private readonly subagents = new Set<string>();

  constructor(
    private readonly root: AgentWriter,
    private readonly tools: RunTools,
  ) {
    super();
  }

  override handleChainStart(
    chain: Serialized,
    inputs: unknown,
    runId: string,
    parentRunId?: string,
    tags?: string[],
    metadata?: Metadata,
    _runType?: string,
    name = '',
  ): void {
    const parent = this.spans.get(parentRunId);
    const span = this.open(runId, parent);
    if (isGraphRun(chain)) {
      span.kind = 'graph';
      if (parent) this.startSubagent(span, name === 'LangGraph' ? (parent.name ?? name) : name, metadata);
    } else if (parent?.kind && parent.kind !== 'node' && !tags?.includes('langsmith:hidden')) {
      Object.assign(span, { kind: 'node', name, nodeReplies: [] });
      span.writer.startStep(name);
    }
    if (span.kind) for (const message of messagesIn(inputs)) this.markSeen(message);
  }

  override handleChainEnd(outputs: unknown, runId: string): void {
    const span = this.close(runId);
    if (span?.kind === 'node') this.endNode(span, messagesIn(outputs));
    if (span?.kind !== 'subgraph') return;
    for (const message of messagesIn(outputs)) this.markSeen(message);
    span.writer.finish();
  }

  override handleChainError(error: unknown, runId: string): void {
    const span = this.close(runId);
    if (span?.kind === 'node') this.endNode(span, isParentCommand(error) ? messagesIn(error.command) : undefined);
    if (span?.kind !== 'subgraph') return;
    if (isGraphInterrupt(error)) {
      this.noteOrigin(error, { subagentRunId: span.writer.subagentRunId });
      span.writer.suspend();
    } else if (isGraphBubbleUp(error as Error)) span.writer.finish();
    else span.writer.fail();
  }

  override handleToolStart(
    _tool: Serialized,
    _input: unknown,
    runId: string,
    parentRunId?: string,
    _tags?: string[],
    _metadata?: Metadata,
    _name?: string,
    toolCallId?: string,
  ): void {
    const span = this.open(runId, this.spans.get(parentRunId));
    const call = toolCallId && this.root.calls.get(toolCallId);
    if (call) Object.assign(span, { toolCallId, name: call.name });
  }

  override handleToolEnd(_output: unknown, runId: string): void {
    this.root.failures.delete(this.close(runId)?.toolCallId ?? '');
  }

  override handleToolError(error: unknown, runId: string): void {
    const { toolCallId, writer } = this.close(runId) ?? {};
    if (!toolCallId) return;
    if (isGraphInterrupt(error)) this.noteOrigin(error, { subagentRunId: writer?.subagentRunId, toolCallId });
    else if (!isGraphBubbleUp(error as Error)) this.tools.describe(error, toolCallId);
  }

  override handleChatModelStart(
    _model: Serialized,
    _messages: BaseMessage[][],
    runId: string,
    parentRunId?: string,
    _extra?: unknown,
    tags?: string[],
    metadata?: Metadata,
  ): void {
    const span = this.open(runId, this.spans.get(parentRunId));
    const silent = tags?.includes('nostream') || tags?.includes('langsmith:nostream');
    const reply = span.writer.beginModelCall({ silent });
    span.nodeReplies?.push(reply);
    Object.assign(span, { metadata, silent, reader: new ReplyReader(reply) });
  }

  override handleLLMNewToken(
    _token: string,
    _index: unknown,
    runId: string,
    _parentRunId?: string,
    _tags?: string[],
    fields?: HandleLLMNewTokenCallbackFields,
  ): void {
    const message = (fields?.chunk as ChatGenerationChunk | undefined)?.message;
    if (message) this.spans.get(runId)?.reader?.chunk(message as AIMessageChunk);
  }

  override handleLLMEnd({ generations }: LLMResult, runId: string): void {
    const span = this.close(runId);
    const whole = (generations[0]?.[0] as ChatGeneration | undefined)?.message as AIMessage | undefined;
    if (!span?.reader) return;
    if (whole && !span.silent) this.markSeen(whole);
    span.reader.end(whole);
    const usage = whole?.usage_metadata && usageOf(whole.usage_metadata, span.metadata);
    span.writer.endModelCall({ reply: span.reader.reply, usage });
  }

  override handleLLMError(_error: unknown, runId: string): void {
    this.close(runId)?.reader?.end();
  }

  private open(runId: string, parent: Span | undefined): Span {
    const { name, writer = this.root, nodeReplies, toolCallId } = parent ?? {};
    const span: Span = { name, writer, nodeReplies, toolCallId };
    this.spans.set(runId, span);
    return span;
  }

  private close(runId: string): Span | undefined {
    const span = this.spans.get(runId);
    this.spans.delete(runId);
    return span;
  }

  /** An interrupt passes every span on its way up. The first is where it came from. */
  private noteOrigin({ interrupts }: GraphInterrupt, origin: Origin): void {
    for (const { id } of interrupts) if (!this.interruptOrigins.has(id)) this.interruptOrigins.set(id, origin);
  }

  private markSeen(message: BaseMessage): void {
    this.seen.add(message.id ?? message);
  }

  private startSubagent(span: Span, name: string, metadata: Metadata): void {
    const callId = span.toolCallId;
    // The task's namespace is the same after a pause, so a suspended subagent continues under its id.
    let id = `${String(metadata?.langgraph_checkpoint_ns)}|${callId ?? ''}`;
    do id = createHash('sha256').update(id).digest('hex').slice(0, 32);
    while (this.subagents.has(id));
    this.subagents.add(id);
    Object.assign(span, {
      kind: 'subgraph',
      writer: span.writer.subagent(name, { callId, id }),
      toolCallId: undefined,
    });
  }

  /** Shows what the node wrote without streaming it: tool results, and replies that no model made. */
  private endNode({ name = '', writer, nodeReplies = [] }: Span, returned: BaseMessage[] | undefined): void {
    for (const message of returned ?? []) {
      if (this.seen.has(message.id ?? message)) continue;
      this.markSeen(message);
      if (AIMessage.isInstance(message)) new ReplyReader(writer.newReply()).end(message);
      if (!ToolMessage.isInstance(message)) continue;
      this.tools.report(message, writer.failures.get(message.tool_call_id));
      writer.calls.delete(message.tool_call_id);
    }
    if (returned) this.closeDiscarded(nodeReplies, returned);
    writer.finishStep(name);
  }

  /** Closes the calls that a node left out of what it returned, such as those of `withStructuredOutput`. */
  private closeDiscarded(replies: ReplyWriter[], returned: BaseMessage[]): void {
    const kept = returned.flatMap((message) => (AIMessage.isInstance(message) ? (message.tool_calls ?? []) : []));
    for (const [id, call] of this.root.calls) {
      if (!call.reply || !replies.includes(call.reply) || kept.some((each) => each.id === id)) continue;
      // Broken arguments stay open. The module then drops this run's checkpoint, which a provider might refuse.
      if (!parseArguments(call.arguments)) continue;
      this.root.result(id, 'The graph recorded no result for this call.');
      this.root.calls.delete(id);
    }
  }
}
