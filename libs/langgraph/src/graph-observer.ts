import { createHash } from 'node:crypto';
import type { Interrupt } from '@ag-ui/core';
import { BaseCallbackHandler, type HandleLLMNewTokenCallbackFields } from '@langchain/core/callbacks/base';
import type { Serialized } from '@langchain/core/load/serializable';
import type { AIMessage, BaseMessage } from '@langchain/core/messages';
import type { ChatGeneration, LLMResult } from '@langchain/core/outputs';
import { isGraphBubbleUp, isGraphInterrupt, isParentCommand, type GraphInterrupt } from '@langchain/langgraph';
import type { ModelCallInfo } from '../../../src/index.js';
import type { AgentWriter } from '../../adapter/src/index.js';
import type { Durability } from './durability.js';
import { isGeminiChunk, isGraphRun } from './internals.js';
import { messagesIn } from './node-messages.js';
import type { NodeOutputs } from './node-outputs.js';
import { NodeRun } from './node-run.js';
import { ModelCall, type GeminiChunk } from './replies/model-call.js';
import { spellOutCallsForGemini } from './replies/repair.js';
import type { RunTools } from './run-tools.js';

type Metadata = Record<string, unknown> | undefined;

type Origin = Pick<Interrupt, 'subagentRunId' | 'toolCallId'>;

/** A running graph, node, tool or model call, and where it stands in the tree. */
interface Span {
  kind?: 'graph' | 'subagent' | 'node';
  name?: string;
  writer: AgentWriter;
  /** The subgraph that speaks, if it is a member of the conversation. */
  speaker?: string;
  /** The nearest node. */
  node?: NodeRun;
  toolCallId?: string;
  call?: ModelCall;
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
  toolStarted = false;
  private readonly spans = new Map<string | undefined, Span>();
  private readonly subagents = new Set<string>();

  constructor(
    private readonly root: AgentWriter,
    private readonly tools: RunTools,
    private readonly outputs: NodeOutputs,
    private readonly userIds: Set<string | undefined>,
    private readonly durability?: Durability,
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
  ): Promise<void> | void {
    const parent = this.spans.get(parentRunId);
    const span = this.open(runId, parent);
    const task = String(metadata?.langgraph_checkpoint_ns);
    if (isGraphRun(chain)) {
      span.kind = 'graph';
      if (parent) this.startSubgraph(span, name === 'LangGraph' ? (parent.name ?? name) : name, task, inputs);
    } else if (parent?.kind && parent.kind !== 'node' && !tags?.includes('langsmith:hidden')) {
      const node = new NodeRun({ name, task, inputs, writer: span.writer, speaker: span.speaker });
      Object.assign(span, { kind: 'node', name, node });
      if (this.durability) return this.durability.enter(node).then(() => this.outputs.start(node));
      this.outputs.start(node);
    }
  }

  override handleChainEnd(outputs: unknown, runId: string): Promise<void> | void {
    const span = this.close(runId);
    if (span?.kind === 'node') return this.leave(span.node!, this.outputs.end(span.node!, outputs));
    if (span?.kind === 'subagent') this.outputs.endSubagent(span.writer, outputs);
  }

  override handleChainError(error: unknown, runId: string): Promise<void> | void {
    const span = this.close(runId);
    if (span?.kind === 'node') {
      return isParentCommand(error)
        ? this.leave(span.node!, this.outputs.handOver(span.node!, error.command))
        : this.leave(span.node!, this.outputs.fail(span.node!, error), error);
    }
    if (span?.kind !== 'subagent') return;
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
    name = '',
    toolCallId?: string,
  ): Promise<void> | void {
    const node = this.spans.get(parentRunId)?.node;
    if (!this.durability || !node || !toolCallId) return this.openTool(runId, parentRunId, toolCallId);
    return this.durability.startTool(node, toolCallId, this.tools.moduleTools.has(name)).then(
      () => this.openTool(runId, parentRunId, toolCallId),
      (refusal: unknown) => {
        // LangChain would otherwise log the error and run the tool.
        this.raiseError = true;
        throw refusal;
      },
    );
  }

  private openTool(runId: string, parentRunId: string | undefined, toolCallId: string | undefined): void {
    this.toolStarted = true;
    const span = this.open(runId, this.spans.get(parentRunId));
    const call = toolCallId && this.root.calls.get(toolCallId);
    if (span.node) span.node.runningTools++;
    if (!call) return;
    span.node?.toolCallIds.push(toolCallId);
    Object.assign(span, { toolCallId, name: call.name });
  }

  override handleToolEnd(_output: unknown, runId: string): void {
    this.root.failures.delete(this.closeTool(runId)?.toolCallId ?? '');
  }

  override handleToolError(error: unknown, runId: string): void {
    const { toolCallId, writer } = this.closeTool(runId) ?? {};
    if (!toolCallId) return;
    if (isGraphInterrupt(error)) {
      // A tool asks before it acts, and the answer runs it again.
      this.durability?.work.started.delete(toolCallId);
      this.noteOrigin(error, { subagentRunId: writer?.subagentRunId, toolCallId });
    } else if (!isGraphBubbleUp(error as Error)) this.tools.describe(error, toolCallId);
  }

  override async handleChatModelStart(
    model: Serialized,
    prompts: BaseMessage[][],
    runId: string,
    parentRunId?: string,
    _extra?: unknown,
    tags?: string[],
    metadata?: Metadata,
  ): Promise<void> {
    const span = this.open(runId, this.spans.get(parentRunId));
    if (model.id.at(-1) === 'ChatGoogle') spellOutCallsForGemini(prompts.flat());
    const silent = tags?.includes('nostream') || tags?.includes('langsmith:nostream');
    span.call = span.node?.speaks && !silent ? span.node.beginModelCall() : new ModelCall();
    const names = { provider: metadata?.ls_provider, model: metadata?.ls_model_name } as ModelCallInfo;
    const prompt = prompts.flat().map((each) => [{ content: each.content }, (each as AIMessage).tool_calls]);
    try {
      span.call.metered = await span.writer.beforeModelCall({ ...names, prompt });
    } catch (refusal) {
      // LangChain would otherwise log the error and call the model.
      this.raiseError = true;
      throw refusal;
    }
  }

  override handleLLMNewToken(
    _token: string,
    _index: unknown,
    runId: string,
    _parentRunId?: string,
    _tags?: string[],
    fields?: HandleLLMNewTokenCallbackFields,
  ): void {
    if (fields?.chunk && 'message' in fields.chunk) this.spans.get(runId)?.call?.chunk(fields.chunk);
  }

  override handleCustomEvent(name: string, data: { chunk?: GeminiChunk | null }, runId: string): void {
    if (isGeminiChunk(name) && data.chunk) this.spans.get(runId)?.call?.geminiChunk(data.chunk);
  }

  override handleLLMEnd(
    { generations }: LLMResult,
    runId: string,
    _parentRunId?: string,
    _tags?: string[],
    extra?: Metadata,
  ): void {
    const { call, node } = this.close(runId) ?? {};
    const generation = generations[0]?.[0] as ChatGeneration | undefined;
    if (!call || !generation) return;
    if (extra?.cached) call.metered?.discard();
    call.end(generation);
    this.outputs.endModelCall(node, call);
  }

  override handleLLMError(error: unknown, runId: string): void {
    const { call, node } = this.close(runId) ?? {};
    if (!call) return;
    call.fail(error);
    this.outputs.endModelCall(node, call);
  }

  private leave(node: NodeRun, ending: Promise<void>, error?: unknown): Promise<void> {
    return this.durability ? ending.finally(() => this.durability!.leave(node, error)) : ending;
  }

  private open(runId: string, parent: Span | undefined): Span {
    const { name, writer = this.root, speaker, node, toolCallId } = parent ?? {};
    const span: Span = { name, writer, speaker, node, toolCallId };
    this.spans.set(runId, span);
    return span;
  }

  private close(runId: string): Span | undefined {
    const span = this.spans.get(runId);
    this.spans.delete(runId);
    if (span?.kind === 'subagent') this.durability?.work.endSubagent(span.writer);
    return span;
  }

  private closeTool(runId: string): Span | undefined {
    const span = this.close(runId);
    if (span?.node) span.node.runningTools--;
    return span;
  }

  /** An interrupt passes every span on its way up. The first is where it came from. */
  private noteOrigin({ interrupts }: GraphInterrupt, origin: Origin): void {
    for (const { id } of interrupts) if (!this.interruptOrigins.has(id)) this.interruptOrigins.set(id, origin);
  }

  /** A subgraph that a node gives the conversation to speaks in it. One in a tool, or with a task, is a subagent. */
  private startSubgraph(span: Span, name: string, task: string, inputs: unknown): void {
    if (span.node?.speaks && messagesIn(inputs).some(({ id }) => this.userIds.has(id))) {
      span.speaker = name;
      return;
    }
    const callId = span.toolCallId;
    // The task's namespace is the same after a pause, so a suspended subagent continues under its id.
    let id = `${task}|${callId ?? ''}`;
    do id = createHash('sha256').update(id).digest('hex').slice(0, 32);
    while (this.subagents.has(id));
    this.subagents.add(id);
    const writer = span.writer.subagent(name, { callId, id });
    this.durability?.work.startSubagent(writer, span.writer, callId);
    Object.assign(span, { kind: 'subagent', writer, speaker: undefined, node: undefined, toolCallId: undefined });
  }
}
