import { randomUUID } from 'node:crypto';
import { EventType, type AGUIEvent, type Interrupt, type TokenUsage, type UserMessage } from '@ag-ui/core';
import type { AdapterContext } from '../interfaces/adapter.js';
import type { ModelCallRequest, OpenModelCall } from '../interfaces/model-call.js';
import { resultEvent, type ResultStatus } from '../protocol/call-status.js';
import { reviseInput } from '../protocol/revisions.js';
import { MISSING_RESULTS } from '../protocol/transcript.js';
import { toolResultText } from '../tools/tool-result.js';
import { ToolFailure } from './errors.js';
import { replyError, type FinishReason } from './finish-reason.js';
import type { Emit, WrittenReply } from './model-step.js';
import { ReplyWriter, type TrackedCall } from './reply-writer.js';
import { UncheckedText } from './unchecked-text.js';
import { normaliseUsage, vendorOf } from './usage.js';

export interface SubagentOptions {
  /** The call that the subagent works on. */
  callId?: string;
  /** The id that it had before, to continue one that was suspended. */
  id?: string;
  /** Stops it, in place of the parent's signal. */
  signal?: AbortSignal;
  /** Holds its events back until its call is sent, for a framework that runs tools ahead of its stream. */
  afterCall?: boolean;
}

export interface ModelCallEnd {
  reason?: FinishReason;
  usage?: TokenUsage;
}

/** Writes the events of one agent in one run: its model calls, steps, results, pauses and subagents. */
export class AgentWriter {
  /** The calls of the whole run, by id. Subagents share the map. */
  readonly calls: Map<string, TrackedCall>;
  /** By call id, the safe text of what a tool threw, until the call has its result. */
  readonly failures: Map<string, string>;
  readonly interrupts: Interrupt[] = [];
  /** Everything that this agent has written, oldest first. */
  readonly replies: ReplyWriter[] = [];
  readonly subagentRunId?: string;
  /** A loop of model calls and tools can go on from its messages. Clear this once a new start would repeat other work. */
  restartable = true;
  private readonly deferred = new Set<string | undefined>();
  private readonly openSteps = new Map<string, number>();
  private readonly described = new Map<unknown, ToolFailure>();
  private readonly heldEvents = new Map<string, AGUIEvent[]>();
  private readonly failed = new AbortController();
  private readonly unchecked: UncheckedText;
  private readonly outerSignal: AbortSignal;
  private ownSignal?: AbortSignal;
  private stepNumber = 0;

  constructor(
    private readonly context: AdapterContext,
    private readonly emit: Emit,
    subagent?: { parent: AgentWriter; id: string; signal?: AbortSignal },
  ) {
    this.calls = subagent?.parent.calls ?? new Map();
    this.failures = subagent?.parent.failures ?? new Map();
    this.unchecked = new UncheckedText(context, subagent?.parent.unchecked);
    this.subagentRunId = subagent?.id;
    this.outerSignal = subagent?.signal ?? subagent?.parent.signal ?? context.run.signal;
  }

  /** Aborts on a stop, and when this agent fails: most frameworks go on working when nobody reads their stream. */
  get signal(): AbortSignal {
    return (this.ownSignal ??= AbortSignal.any([this.outerSignal, this.failed.signal]));
  }

  /** The newest reply. */
  get reply(): ReplyWriter {
    return this.replies.at(-1) ?? this.newReply();
  }

  /** A call waits for the frontend or a person, so the model must not be called again. */
  get waiting(): boolean {
    return this.deferred.size > 0;
  }

  /** Await it where the framework can be held back before it calls a model. It rejects if a budget refuses the call. */
  async beforeModelCall({ provider, ...request }: ModelCallRequest): Promise<OpenModelCall> {
    const call = await this.context.beforeModelCall({ ...request, provider: provider && vendorOf(provider) });
    return { ...call, end: (usage) => call.end(usage && (normaliseUsage(usage) ?? {})) };
  }

  /** Ends the newest reply's model call. If the reply is not complete this throws, and the text and usage so far are kept. */
  endModelCall({ reason, usage }: ModelCallEnd = {}): void {
    this.reply.endMessages();
    if (usage) this.addUsage(usage);
    const error = replyError(reason);
    if (error) throw error;
  }

  /** `list` gives the replies that a guardrail has yet to pass. A stop, a failure or a crash takes them back. */
  noteUnchecked(list: () => ReplyWriter[]): void {
    this.unchecked.add(list);
  }

  /** Takes back a reply that the framework has thrown away, and closes its calls. Returns their ids. */
  discard(reply: ReplyWriter): string[] {
    reply.withdraw();
    const made = [...this.calls].filter(([, call]) => call.reply === reply);
    for (const [id, { name }] of made) {
      reply.endCall(id, name, {});
      this.result(id, 'Not run: the reply with this call was discarded.', 'not_run');
    }
    return made.map(([id]) => id);
  }

  /** Begins the reply of a model call, or a message that no model made. `name` is that of the agent that speaks. */
  newReply(name?: string): ReplyWriter {
    const owner = { calls: this.calls, sent: (id: string) => this.releaseHeld(id) };
    const reply = new ReplyWriter(this.emit, owner, { name, subagentRunId: this.subagentRunId });
    this.replies.push(reply);
    return reply;
  }

  /** For a framework whose stream ends a model call only after its tools: a stop in between would lose the usage. */
  addUsage(usage: TokenUsage): void {
    const counted = normaliseUsage(usage);
    if (counted) this.context.addUsage(counted);
  }

  /** Replaces a user message with what the framework kept of it. Without `content`, it was blocked. */
  reviseInput(messageId: string, content?: UserMessage['content']): void {
    this.emit(reviseInput(messageId, content));
  }

  /**
   * Replaces the text of a user message with its masked form, and says whether it did. Its attachments stay. A `text`
   * that still has each of the `given` texts was only added to, as with instructions, so the message stays as it is.
   */
  maskInput({ id, content }: UserMessage, text: string, given?: string[]): boolean {
    if (given?.every((part) => text.includes(part))) return false;
    const media = typeof content === 'string' ? [] : content.filter(({ type }) => type !== 'text');
    this.reviseInput(id, media.length > 0 ? [{ type: 'text', text }, ...media] : text);
    return true;
  }

  /** Runs of one name that overlap share a step, since a step cannot be open twice. */
  startStep(stepName: string): void {
    const running = this.openSteps.get(stepName) ?? 0;
    this.openSteps.set(stepName, running + 1);
    if (running === 0) this.emit({ type: EventType.STEP_STARTED, stepName, subagentRunId: this.subagentRunId });
  }

  /** Without a name, finishes the step that `nextStep` started. */
  finishStep(stepName = `step-${this.stepNumber}`): void {
    const running = this.openSteps.get(stepName);
    if (!running) return;
    this.openSteps.set(stepName, running - 1);
    if (running === 1) this.emit({ type: EventType.STEP_FINISHED, stepName, subagentRunId: this.subagentRunId });
  }

  /** For a loop whose every step is a model call and its tools: starts `step-1`, `step-2` and so on, and the call. */
  nextStep(): ReplyWriter {
    this.endOutput();
    this.startStep(`step-${++this.stepNumber}`);
    return this.newReply();
  }

  /** Notes a call that clients have from an earlier run. */
  continueCall(toolCallId: string, name: string): void {
    this.calls.set(toolCallId, { name, phase: 'sent' });
  }

  /** A reply that an earlier attempt of a durable run wrote, to replace or to withdraw. */
  continueReply(written: WrittenReply): ReplyWriter {
    const reply = new ReplyWriter(this.emit, { calls: this.calls, sent: () => {} }, written.speaker);
    reply.adopt(written);
    return reply;
  }

  /** Sends a call's result, once. What a framework reports for a deferred call is a placeholder, and is dropped. */
  result(toolCallId: string, value: unknown, status: ResultStatus = 'done'): void {
    const call = this.calls.get(toolCallId);
    if (call?.phase === 'answered' || this.deferred.has(toolCallId)) return;
    const text = toolResultText(value);
    const answered = { phase: 'answered', result: { text, status } } as const;
    this.calls.set(toolCallId, Object.assign(call ?? { name: '' }, answered));
    this.failures.delete(toolCallId);
    const subagentRunId = call?.reply ? call.reply.subagentRunId : this.subagentRunId;
    this.emit(resultEvent(toolCallId, text, subagentRunId, status));
  }

  /** Closes a call that has no result of its own, with the module's words for why. */
  missingResult(toolCallId: string, status: keyof typeof MISSING_RESULTS): void {
    this.result(toolCallId, MISSING_RESULTS[status], status);
  }

  /** Logs what a framework's own tool threw, once however many layers report it, and returns an error safe to show. */
  toolFailure(error: unknown, toolCallId?: string): ToolFailure {
    let failure = error instanceof ToolFailure ? error : this.described.get(error);
    if (!failure) {
      const message = this.signal.aborted ? 'The run was stopped.' : this.context.describeToolError(error);
      this.described.set(error, (failure = new ToolFailure(message, { cause: error })));
    }
    if (toolCallId !== undefined) this.failures.set(toolCallId, failure.message);
    return failure;
  }

  /** Leaves a call without a result in this run. Pass the interrupts that it waits for, unless the module raised them. */
  defer(toolCallId: string, interrupts: Interrupt[] = []): void {
    this.deferred.add(toolCallId);
    this.interrupts.push(...interrupts);
  }

  /** Defers a call of the agent's own tool until a person approves it. A call that waits already is not asked about again. */
  requestApproval(call: Parameters<AdapterContext['requestApproval']>[0]): void {
    if (this.isDeferred(call.toolCallId)) return;
    this.defer(call.toolCallId);
    this.context.requestApproval(call);
  }

  isDeferred(toolCallId: string | undefined): boolean {
    return this.deferred.has(toolCallId);
  }

  /** Starts a subagent. End it with `finish`, `suspend` or `fail`. */
  subagent(name: string, { callId, id = randomUUID(), signal, afterCall }: SubagentOptions = {}): AgentWriter {
    let emit = this.emit;
    if (afterCall && callId !== undefined && this.calls.get(callId)?.phase !== 'sent') {
      this.heldEvents.set(callId, []);
      emit = (event) => {
        const held = this.heldEvents.get(callId);
        if (held) held.push(event);
        else this.emit(event);
      };
    }
    const parents = { parentToolCallId: callId, parentSubagentRunId: this.subagentRunId };
    emit({ type: EventType.SUBAGENT_STARTED, subagentRunId: id, name, ...parents });
    return new AgentWriter(this.context, emit, { parent: this, id, signal });
  }

  finish(): void {
    this.end({ type: EventType.SUBAGENT_FINISHED, outcome: { type: 'success' } });
  }

  suspend(interrupts: Interrupt[] = this.interrupts): void {
    const interruptIds = interrupts.length > 0 ? interrupts.map(({ id }) => id) : undefined;
    this.end({ type: EventType.SUBAGENT_FINISHED, outcome: { type: 'suspended', interruptIds } });
  }

  fail(message = 'The subagent failed.'): void {
    this.unchecked.withdraw();
    this.failed.abort();
    this.end({ type: EventType.SUBAGENT_ERROR, message });
  }

  /** Stops the framework's work from a place where it would swallow the error. */
  abort(reason: unknown): void {
    this.failed.abort(reason);
  }

  private end(event: { type: EventType; outcome?: object; message?: string }): void {
    this.unchecked.clear();
    this.endOutput();
    if (this.subagentRunId) this.emit({ ...event, subagentRunId: this.subagentRunId } as AGUIEvent);
  }

  private endOutput(): void {
    this.replies.at(-1)?.endMessages();
    this.finishStep();
  }

  private releaseHeld(toolCallId: string): void {
    for (const event of this.heldEvents.get(toolCallId) ?? []) this.emit(event);
    this.heldEvents.delete(toolCallId);
  }
}
