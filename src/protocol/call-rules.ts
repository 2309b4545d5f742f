import {
  EventType,
  type AGUIEvent,
  type ToolCallArgsEvent,
  type ToolCallEndEvent,
  type ToolCallResultEvent,
  type ToolCallStartEvent,
} from '@ag-ui/core';
import { resultEvent } from './call-status.js';
import type { MessageRules } from './message-rules.js';
import { owned, wholeCharacters, type IdSpace, type Owner, type Span } from './spans.js';
import { MISSING_RESULTS } from './transcript.js';

/** A call of an earlier run that this run may answer. */
export interface InheritedCall {
  id: string;
  /** The id that the agent gave it. */
  sourceId: string;
  name: string;
  owner: Owner;
  /** The id of the placeholder result that the client already holds. */
  resultId?: string;
}

export interface CallSpan extends Span, InheritedCall {
  answered?: boolean;
  inherited?: boolean;
  /** A subagent works on it, so it is not the frontend's, whatever its name. */
  delegated?: boolean;
}

/** The stream rules for tool calls. */
export class CallRules {
  /** True once a call was answered in the agent's place, which its native items know nothing of. */
  repaired = false;
  private readonly all: CallSpan[] = [];
  private readonly bySourceId = new Map<string, CallSpan>();

  constructor(
    inherited: InheritedCall[],
    private readonly ids: IdSpace,
    private readonly messages: MessageRules,
    private readonly emit: (event: AGUIEvent) => void,
  ) {
    for (const call of inherited) {
      const span = this.track({ ...call, phase: 'closed', inherited: true });
      this.bySourceId.set(span.id, span);
    }
  }

  find(toolCallId: string): CallSpan | undefined {
    return this.bySourceId.get(toolCallId);
  }

  get unanswered(): CallSpan[] {
    return this.all.filter((call) => !call.answered);
  }

  /** The agent's ids of the calls that got another, by the id that clients know. */
  get aliases(): Record<string, string> | undefined {
    const renamed = this.all.filter((call) => call.id !== call.sourceId);
    return renamed.length ? Object.fromEntries(renamed.map((call) => [call.id, call.sourceId])) : undefined;
  }

  /** For calls that an earlier attempt made: finds them by the agent's ids again. */
  restoreAliases(aliases: Record<string, string> = {}): void {
    for (const call of this.all) {
      if (call.inherited || !Object.hasOwn(aliases, call.id)) continue;
      call.sourceId = aliases[call.id];
      if (!call.answered) this.bySourceId.set(call.sourceId, call);
    }
  }

  start(event: ToolCallStartEvent): void {
    const known = this.find(event.toolCallId);
    if (known && !known.answered) return;
    const { id: parentMessageId, owner } = this.messages.parentOf(event);
    const id = this.ids.claim(event.toolCallId);
    this.track({ id, sourceId: event.toolCallId, name: event.toolCallName, owner, phase: 'open' });
    this.emit(owned({ ...event, toolCallId: id, parentMessageId }, owner));
  }

  args(event: ToolCallArgsEvent): void {
    const call = this.find(event.toolCallId);
    if (call?.phase !== 'open') return;
    const delta = wholeCharacters(call, event.delta);
    if (delta || event.metadata) this.emit(owned({ ...event, toolCallId: call.id, delta }, call.owner));
  }

  end(event: ToolCallEndEvent): void {
    const call = this.find(event.toolCallId);
    if (call?.phase !== 'open') return;
    call.phase = 'closed';
    const toolCallId = call.id;
    if (call.held) {
      this.emit(owned<ToolCallArgsEvent>({ type: EventType.TOOL_CALL_ARGS, toolCallId, delta: call.held }, call.owner));
    }
    this.emit(owned({ ...event, toolCallId }, call.owner));
  }

  result(event: ToolCallResultEvent): void {
    const call = this.find(event.toolCallId);
    if (!call || call.answered) return;
    this.end({ type: EventType.TOOL_CALL_END, toolCallId: event.toolCallId });
    call.answered = true;
    this.messages.endStep(call.owner);
    const messageId = this.ids.claim(call.resultId ?? event.messageId);
    this.emit(owned({ ...event, messageId, toolCallId: call.id }, call.owner));
  }

  /** Answers a call in the agent's place. */
  answer(call: CallSpan, status: keyof typeof MISSING_RESULTS): void {
    this.repaired = true;
    const toolCallId = call.inherited ? call.id : call.sourceId;
    this.result(resultEvent(toolCallId, MISSING_RESULTS[status], undefined, status));
  }

  close(): void {
    for (const toolCallId of this.bySourceId.keys()) this.end({ type: EventType.TOOL_CALL_END, toolCallId });
  }

  private track(call: CallSpan): CallSpan {
    this.all.push(call);
    this.bySourceId.set(call.sourceId, call);
    return call;
  }
}
