import {
  EventType,
  type AGUIEvent,
  type CustomEvent,
  type Interrupt,
  type Message,
  type ReasoningEncryptedValueEvent,
  type RunErrorEvent,
  type RunFinishedEvent,
  type SubagentStartedEvent,
} from '@ag-ui/core';
import { CallRules, type InheritedCall } from './call-rules.js';
import { ChunkExpander } from './chunks.js';
import { cleanEvent } from './clean-event.js';
import { runFailure } from './errors.js';
import { MessageLog } from './message-log.js';
import { MessageRules } from './message-rules.js';
import { ProgressRules } from './progress-rules.js';
import { keptResult, revisionIn, type Revision } from './revisions.js';
import { errorEvent, waitingOutcome } from './run-events.js';
import { IdSpace, owned } from './spans.js';
import type { StateDocument } from './state-document.js';
import { messageEvents } from './transcript.js';

export type ClosingEvent = RunFinishedEvent | RunErrorEvent;

export function isClosing(event: AGUIEvent | undefined): event is ClosingEvent {
  return event?.type === EventType.RUN_FINISHED || event?.type === EventType.RUN_ERROR;
}

export interface StreamSetup {
  threadId: string;
  runId: string;
  /** Without it, state events pass unchecked. */
  state?: StateDocument;
  inheritedCalls: InheritedCall[];
  maxIdLength: number;
  rawEvents: boolean;
  isStoredId(id: string): boolean;
  isFrontendTool(name: string, toolCallId: string): boolean;
  /** Gets every event between RUN_STARTED and the closing one. */
  emit(event: AGUIEvent): void;
  /** Gets the closing event, once, with the calls that wait for the frontend. */
  close(event: ClosingEvent, pendingToolCallIds: string[]): void;
  dropped(type: string, problem: string): void;
  /** Hears of text that was taken back, once the log no longer has it. Without this, such events pass as they are. */
  revise?(revision: Revision): void;
}

/**
 * Makes a well-formed run out of whatever it is given, and folds it into messages and state.
 * `push` throws only for an event that is not JSON or passes the state limit.
 */
export class StreamRules {
  readonly log = new MessageLog();
  readonly calls: CallRules;
  private readonly ids: IdSpace;
  private readonly messages: MessageRules;
  private readonly progress: ProgressRules;
  private readonly chunks = new ChunkExpander((event) => this.check(event));
  private closed = false;

  constructor(private readonly setup: StreamSetup) {
    this.ids = new IdSpace((id) => setup.isStoredId(id), setup.maxIdLength);
    this.messages = new MessageRules(this.ids, this.emit);
    this.calls = new CallRules(setup.inheritedCalls, this.ids, this.messages, this.emit);
    this.progress = new ProgressRules(this.ids, this.log, this.emit);
  }

  push(output: AGUIEvent | string): void {
    this.chunks.push(output);
  }

  private readonly emit = (event: AGUIEvent): void => {
    this.log.apply(event);
    this.setup.emit(event);
  };

  private check(candidate: AGUIEvent | undefined): void {
    if (this.closed) return;
    const cleaned = cleanEvent(candidate, this.setup.rawEvents);
    if (cleaned.problem === undefined) return this.route(cleaned.value);
    this.setup.dropped(String(candidate?.type), cleaned.problem);
    if (isClosing(candidate)) this.close(errorEvent(runFailure('agent_error')));
  }

  private route(event: AGUIEvent): void {
    switch (event.type) {
      case EventType.RUN_STARTED:
        return;
      case EventType.RUN_FINISHED:
      case EventType.RUN_ERROR:
        return this.close(event);
      case EventType.MESSAGES_SNAPSHOT:
        return this.adopt(event.messages);
      case EventType.SUBAGENT_STARTED:
        return this.startSubagent(event);
      case EventType.SUBAGENT_FINISHED:
      case EventType.SUBAGENT_ERROR:
        return this.progress.endSubagent(event);
    }
    if (event.subagentRunId !== undefined) event.subagentRunId = this.progress.ownerOf(event.subagentRunId);
    switch (event.type) {
      case EventType.TEXT_MESSAGE_CONTENT:
      case EventType.REASONING_MESSAGE_CONTENT:
        return this.messages.content(event);
      case EventType.TEXT_MESSAGE_START:
      case EventType.REASONING_MESSAGE_START:
        return void this.messages.start(event);
      case EventType.TEXT_MESSAGE_END:
      case EventType.REASONING_MESSAGE_END:
        return this.messages.end(event);
      case EventType.REASONING_START:
        return this.messages.startReasoning(event);
      case EventType.REASONING_END:
        return this.messages.endReasoning(event);
      case EventType.REASONING_ENCRYPTED_VALUE:
        return this.encrypt(event);
      case EventType.TOOL_CALL_START:
        return this.calls.start(event);
      case EventType.TOOL_CALL_ARGS:
        return this.calls.args(event);
      case EventType.TOOL_CALL_END:
        return this.calls.end(event);
      case EventType.TOOL_CALL_RESULT:
        return this.calls.result(event);
      case EventType.STEP_STARTED:
      case EventType.STEP_FINISHED:
        return this.progress.step(event);
      case EventType.ACTIVITY_SNAPSHOT:
      case EventType.ACTIVITY_DELTA:
        return this.progress.activity(event);
      case EventType.STATE_SNAPSHOT:
        this.setup.state?.replace(event);
        return this.emit(event);
      case EventType.STATE_DELTA:
        return (this.setup.state?.patch(event.delta) ?? true)
          ? this.emit(event)
          : this.setup.dropped(event.type, 'the patch does not apply');
      case EventType.RAW:
        return this.setup.rawEvents ? this.emit(event) : undefined;
      case EventType.CUSTOM:
        return this.custom(event);
    }
  }

  private custom(event: CustomEvent): void {
    const revision = revisionIn(event);
    if (!revision || !this.setup.revise) return this.emit(event);
    if (revision.of === 'input') return this.setup.revise(revision);
    const messageId = this.messages.reopen(revision.messageId);
    if (messageId !== undefined && this.log.withdraw(messageId)) this.setup.revise({ of: 'output', messageId });
  }

  private startSubagent({ parentToolCallId, parentMessageId, ...event }: SubagentStartedEvent): void {
    const call = parentToolCallId === undefined ? undefined : this.calls.find(parentToolCallId);
    if (call) call.delegated = true;
    const message = parentMessageId === undefined ? undefined : this.messages.idOf(parentMessageId);
    this.progress.startSubagent({
      ...event,
      ...(call && { parentToolCallId: call.id }),
      ...(message && { parentMessageId: message }),
    });
  }

  private encrypt(event: ReasoningEncryptedValueEvent): void {
    if (event.subtype === 'tool-call') {
      const call = this.calls.find(event.entityId);
      if (call && !call.inherited) this.emit(owned({ ...event, entityId: call.id }, call.owner));
      return;
    }
    const entityId = this.messages.idOf(event.entityId);
    // Without an owner, since the client may check it against a reasoning span of the same id.
    if (entityId) this.emit(owned({ ...event, entityId }, undefined));
  }

  /** The server owns the history, so an agent's snapshot can only add what it has not said yet. */
  private adopt(snapshot: Message[]): void {
    // Some frameworks repeat streamed text in their snapshot under another id.
    const said = new Set<unknown>(this.log.messages.map((message) => message.content));
    const newest = snapshot.slice(snapshot.findLastIndex((message) => message.role === 'user') + 1);
    for (const message of newest) {
      if (this.setup.isStoredId(message.id)) continue;
      const known = this.ids.has(message.id) || (message.role !== 'tool' && said.has(message.content));
      if (message.role === 'assistant') {
        const toolCalls = message.toolCalls?.filter(({ id }) => !this.ids.has(id) && !this.calls.find(id));
        const content = known ? undefined : message.content;
        for (const event of messageEvents({ ...message, content, toolCalls })) this.route(event);
      } else if (!known) for (const event of messageEvents(message)) this.route(event);
    }
  }

  private close(event: ClosingEvent): void {
    this.closed = true;
    this.messages.close();
    this.calls.close();
    if (event.type === EventType.RUN_ERROR || event.outcome?.type === 'cancelled') {
      // An inherited call is left to the next run, which knows whether its interrupt still waits.
      for (const call of this.calls.unanswered) if (!call.inherited) this.calls.answer(call, 'unknown');
      this.progress.close('aborted');
      return this.setup.close(event.type === EventType.RUN_ERROR ? event : this.named(event), []);
    }

    const interrupts = event.outcome?.type === 'interrupt' ? event.outcome.interrupts.map(this.renamed) : [];
    const declared = event.outcome?.type === 'success' ? event.outcome.pendingToolCallIds : undefined;
    const forFrontend = this.calls.unanswered.filter(
      (call) =>
        !call.delegated &&
        !interrupts.some(({ toolCallId }) => toolCallId === call.id) &&
        (declared?.some((id) => this.calls.find(id) === call) || this.setup.isFrontendTool(call.name, call.id)),
    );
    // A paused run keeps its other calls open, such as the one to a subagent that waits for the frontend.
    const paused = interrupts.length > 0 || forFrontend.some(({ owner }) => owner !== undefined);
    for (const call of paused ? [] : this.calls.unanswered) {
      if (!forFrontend.includes(call)) this.calls.answer(call, call.inherited ? 'unknown' : 'not_run');
    }
    const pending = forFrontend.map(({ id }) => id);
    this.progress.close(interrupts.length || pending.length ? 'suspended' : 'success');
    event.outcome = waitingOutcome(interrupts, pending);
    if (this.log.withdrawn.length) event.result = keptResult(event.result, this.log.withdrawn, this.log.messages);
    this.setup.close(this.named(event), pending);
  }

  private named(event: RunFinishedEvent): RunFinishedEvent {
    return Object.assign(event, { threadId: this.setup.threadId, runId: this.setup.runId });
  }

  private readonly renamed = (interrupt: Interrupt): Interrupt => {
    const call = interrupt.toolCallId === undefined ? undefined : this.calls.find(interrupt.toolCallId);
    return call ? owned({ ...interrupt, toolCallId: call.id }, call.owner) : interrupt;
  };
}
