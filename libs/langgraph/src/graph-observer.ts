import { createHash } from 'node:crypto';
import { EventType, type Interrupt } from '@ag-ui/core';
import { BaseCallbackHandler, type HandleLLMNewTokenCallbackFields } from '@langchain/core/callbacks/base';
import type { Serialized } from '@langchain/core/load/serializable';
import { AIMessage, ToolMessage, type AIMessageChunk, type BaseMessage } from '@langchain/core/messages';
import type { ChatGeneration, ChatGenerationChunk, LLMResult } from '@langchain/core/outputs';
import { isGraphBubbleUp, isGraphInterrupt, isParentCommand, type GraphInterrupt } from '@langchain/langgraph';
import type { Emit } from '../../../src/index.js';
import type { CallLedger } from './call-ledger.js';
import { messagesIn } from './node-messages.js';
import { ReplyWriter } from './reply-writer.js';
import type { RunTools } from './run-tools.js';
import { Steps } from './steps.js';
import type { LangGraphContext } from './types.js';
import { usageOf } from './usage.js';

type Metadata = Record<string, unknown> | undefined;

type Origin = Pick<Interrupt, 'subagentRunId' | 'toolCallId'>;

/** A running graph, node, tool or model call, and where it stands in the tree. */
interface Span {
  kind?: 'graph' | 'node';
  name?: string;
  subagentRunId?: string;
  nodeRunId?: string;
  toolCallId?: string;
  metadata?: Metadata;
  reply?: ReplyWriter;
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
  private readonly steps: Steps;

  constructor(
    private readonly context: LangGraphContext,
    private readonly emit: Emit,
    private readonly calls: CallLedger,
    private readonly tools: RunTools,
  ) {
    super();
    this.steps = new Steps(emit);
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
    if (chain.id[0] === 'langgraph' && chain.id[1] === 'pregel') {
      span.kind = 'graph';
      if (parent) this.startSubagent(span, name === 'LangGraph' ? (parent.name ?? name) : name, metadata);
    } else if (parent?.kind === 'graph' && !tags?.includes('langsmith:hidden')) {
      Object.assign(span, { kind: 'node', name, nodeRunId: runId });
      this.steps.start(name, span.subagentRunId);
    }
    if (span.kind) for (const message of messagesIn(inputs)) this.markSeen(message);
  }

  override handleChainEnd(outputs: unknown, runId: string): void {
    const span = this.close(runId);
    if (span?.kind === 'node') this.endNode(span, messagesIn(outputs));
    if (span?.kind !== 'graph' || !span.subagentRunId) return;
    for (const message of messagesIn(outputs)) this.markSeen(message);
    this.emit({ type: EventType.SUBAGENT_FINISHED, subagentRunId: span.subagentRunId });
  }

  override handleChainError(error: unknown, runId: string): void {
    const span = this.close(runId);
    if (span?.kind === 'node') this.endNode(span, isParentCommand(error) ? messagesIn(error.command) : undefined);
    if (span?.kind !== 'graph' || !span.subagentRunId) return;
    const { subagentRunId } = span;
    if (isGraphInterrupt(error)) {
      this.noteOrigin(error, { subagentRunId });
      this.emit({ type: EventType.SUBAGENT_FINISHED, subagentRunId, outcome: { type: 'suspended' } });
    } else if (isGraphBubbleUp(error as Error)) this.emit({ type: EventType.SUBAGENT_FINISHED, subagentRunId });
    else this.emit({ type: EventType.SUBAGENT_ERROR, subagentRunId, message: 'The subagent failed.' });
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
    const call = toolCallId && this.calls.open.get(toolCallId);
    if (call) Object.assign(span, { toolCallId, name: call.name });
  }

  override handleToolEnd(_output: unknown, runId: string): void {
    const call = this.calls.open.get(this.close(runId)?.toolCallId ?? '');
    if (call) call.failure = undefined;
  }

  override handleToolError(error: unknown, runId: string): void {
    const { toolCallId, subagentRunId } = this.close(runId) ?? {};
    const call = this.calls.open.get(toolCallId ?? '');
    if (!call) return;
    if (isGraphInterrupt(error)) this.noteOrigin(error, { subagentRunId, toolCallId });
    else if (!isGraphBubbleUp(error as Error)) call.failure = this.tools.describe(error);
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
    const span = Object.assign(this.open(runId, this.spans.get(parentRunId)), { metadata });
    const hidden = tags?.includes('nostream') || tags?.includes('langsmith:nostream');
    if (!hidden)
      span.reply = new ReplyWriter(this.emit, this.calls, {
        subagentRunId: span.subagentRunId,
        nodeRunId: span.nodeRunId,
      });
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
    if (message) this.spans.get(runId)?.reply?.chunk(message as AIMessageChunk);
  }

  override handleLLMEnd({ generations }: LLMResult, runId: string): void {
    const span = this.close(runId);
    const reply = (generations[0]?.[0] as ChatGeneration | undefined)?.message as AIMessage | undefined;
    if (reply?.usage_metadata) this.context.addUsage(usageOf(reply.usage_metadata, span?.metadata));
    if (reply && span?.reply) this.markSeen(reply);
    span?.reply?.end(reply);
  }

  override handleLLMError(_error: unknown, runId: string): void {
    this.close(runId)?.reply?.end();
  }

  private open(runId: string, parent: Span | undefined): Span {
    const { name, subagentRunId, nodeRunId, toolCallId } = parent ?? {};
    const span: Span = { name, subagentRunId, nodeRunId, toolCallId };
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
    const { subagentRunId: parentSubagentRunId, toolCallId: parentToolCallId } = span;
    // The task's namespace is the same after a pause, so a suspended subagent continues under its id.
    let subagentRunId = `${String(metadata?.langgraph_checkpoint_ns)}|${parentToolCallId ?? ''}`;
    do subagentRunId = createHash('sha256').update(subagentRunId).digest('hex').slice(0, 32);
    while (this.subagents.has(subagentRunId));
    this.subagents.add(subagentRunId);
    Object.assign(span, { subagentRunId, toolCallId: undefined });
    this.emit({ type: EventType.SUBAGENT_STARTED, subagentRunId, name, parentSubagentRunId, parentToolCallId });
  }

  /** Shows what the node wrote without streaming it: tool results, and replies that no model made. */
  private endNode({ name = '', subagentRunId, nodeRunId = '' }: Span, returned: BaseMessage[] | undefined): void {
    for (const message of returned ?? []) {
      if (this.seen.has(message.id ?? message)) continue;
      this.markSeen(message);
      if (AIMessage.isInstance(message)) new ReplyWriter(this.emit, this.calls, { subagentRunId }).end(message);
      if (!ToolMessage.isInstance(message)) continue;
      const id = message.tool_call_id;
      this.calls.report(id, this.calls.open.get(id)?.failure ?? message.text);
      this.calls.open.delete(id);
    }
    const calls = returned?.flatMap((message) => (AIMessage.isInstance(message) ? (message.tool_calls ?? []) : []));
    if (calls) this.calls.closeDiscarded(nodeRunId, calls);
    this.steps.finish(name, subagentRunId);
  }
}
