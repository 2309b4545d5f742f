import {
  EventType,
  type AGUIEvent,
  type Message,
  type RunAgentInput,
  type TextMessageStartEvent,
  type ToolCall,
} from '@ag-ui/core';
import { Logger } from '@nestjs/common';
import { openCalls, StreamRules, type ClosingEvent } from '../../adapter/src/index.js';
import { EarlyEnds } from './early-ends.js';
import { quote } from './remote-error.js';
import { withoutEcho } from './state-echo.js';
import { ThinkingEvents } from './thinking-events.js';

const logger = new Logger('RemoteAdapter');

/** The remote's answer to one request: repaired, stripped of what it may not say, and folded into messages. */
export class RemoteReply {
  /** Set by the remote's closing event. */
  closing?: ClosingEvent;
  /** The calls to offered tools that the remote has left to us. */
  calls: ToolCall[] = [];
  private rules: StreamRules;
  /** What the failed runs before the current one said. */
  private earlierMessages: Message[] = [];
  /** The calls that earlier runs left open. The current run may answer them, but we never run them. */
  private readonly earlierCallIds = new Set<string>();
  private thinking = new ThinkingEvents();
  private earlyEnds = new EarlyEnds();
  /** Messages in the voice of the system or the user. */
  private readonly muted = new Set<string>();
  private warned = false;

  constructor(
    private readonly input: RunAgentInput,
    private readonly emit: (event: AGUIEvent) => void,
  ) {
    this.rules = this.createRules();
  }

  get messages(): Message[] {
    const current = this.rules.log.messages.filter(({ id, role }) => role !== 'activity' && !this.muted.has(id));
    return [...this.earlierMessages, ...current];
  }

  receive(event: AGUIEvent): void {
    this.route(this.thinking.upgrade(event) as AGUIEvent);
  }

  /** Takes the closing event of a run that another one follows on the same stream. */
  finishEarlierRun(closing: ClosingEvent): void {
    if (closing.type === EventType.RUN_FINISHED) {
      for (const { id } of this.rules.calls.unanswered) this.earlierCallIds.add(id);
      return;
    }
    // A failure ends whatever was open, and the next attempt may use the same ids again.
    logger.warn(`The remote began a new run after it said ${quote(closing.message)}.`);
    this.rules.push(closing);
    this.closing = undefined;
    this.earlierMessages = this.messages;
    this.rules = this.createRules();
    this.thinking = new ThinkingEvents();
    this.earlyEnds = new EarlyEnds();
  }

  warn(type: string, problem: string): void {
    if (!this.warned) logger.warn(`Dropped an event of type ${quote(type)} from the remote: ${quote(problem)}`);
    this.warned = true;
  }

  private createRules(): StreamRules {
    const { threadId, runId, tools } = this.input;
    const history = [...this.input.messages, ...this.earlierMessages];
    const messageIds = new Set(history.map(({ id }) => id));
    return new StreamRules({
      threadId,
      runId,
      // Nameless, so that a call which the remote paused on is never taken for one of ours and run.
      inheritedCalls: [...openCalls(history).keys()].map((id) => ({ id, sourceId: id, name: '', owner: undefined })),
      maxIdLength: Infinity,
      rawEvents: true,
      isStoredId: (id) => messageIds.has(id),
      isFrontendTool: (name, id) => !this.earlierCallIds.has(id) && tools.some((tool) => tool.name === name),
      emit: (event) => this.forward(event),
      close: (event, pendingIds) => this.close(event, pendingIds),
      dropped: (type, problem) => this.warn(type, problem),
    });
  }

  private route(event: AGUIEvent): void {
    switch (event.type) {
      // State and activities outlive a request, so only the run's own rules can judge their patches.
      case EventType.STATE_SNAPSHOT:
        return this.emit({ ...event, snapshot: withoutEcho(event.snapshot, this.input.messages) });
      case EventType.STATE_DELTA:
      case EventType.ACTIVITY_SNAPSHOT:
      case EventType.ACTIVITY_DELTA:
        return this.emit(event);
      case EventType.TOOL_CALL_RESULT:
        // A paused subagent's calls are not in the transcript, but the run's own rules know them.
        return this.rules.calls.find(event.toolCallId) ? this.rules.push(event) : this.emit(event);
      case EventType.RUN_FINISHED:
        // Which calls are pending follows from the tools that we offered, not from what the remote claims.
        return this.rules.push(event.outcome?.type === 'success' ? { ...event, outcome: undefined } : event);
      default:
        if (!this.earlyEnds.isEarly(event)) this.rules.push(event);
    }
  }

  private forward(event: AGUIEvent): void {
    if (event.type === EventType.TEXT_MESSAGE_START && event.role !== 'assistant') this.muted.add(event.messageId);
    if (this.muted.size && this.isMuted(event)) return;
    if (event.type !== EventType.SUBAGENT_ERROR) return this.emit(event);
    logger.warn(`A subagent of the remote failed: ${quote(event.message)}`);
    this.emit({ type: event.type, subagentRunId: event.subagentRunId, message: 'The subagent failed.' });
  }

  private isMuted(event: AGUIEvent): boolean {
    return event.type.startsWith('TEXT_MESSAGE_') && this.muted.has((event as TextMessageStartEvent).messageId);
  }

  private close(event: ClosingEvent, pendingIds: string[]): void {
    this.closing = event;
    if (!pendingIds.length) return;
    const open = openCalls(this.messages);
    this.calls = pendingIds.map((id) => open.get(id)!.call);
  }
}
