import {
  EventType,
  type AGUIEvent,
  type Message,
  type RunAgentInput,
  type TextMessageStartEvent,
  type ToolCall,
} from '@ag-ui/core';
import { Logger } from '@nestjs/common';
import { isRecord, openCalls, StateDocument, StreamRules, type ClosingEvent } from '../../../src/index.js';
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
  private readonly rules: StreamRules;
  private readonly thinking = new ThinkingEvents();
  private readonly earlyEnds = new EarlyEnds();
  /** Messages in the voice of the system or the user. */
  private readonly muted = new Set<string>();
  private warned = false;

  constructor(
    private readonly input: RunAgentInput,
    private readonly emit: (event: AGUIEvent) => void,
  ) {
    const sentIds = new Set(input.messages.map(({ id }) => id));
    this.rules = new StreamRules({
      threadId: input.threadId,
      runId: input.runId,
      // Unused: state goes past these rules, to the run's own.
      state: new StateDocument('{}', 0),
      // Nameless, so that a call which the remote paused on is never taken for one of ours and run.
      inheritedCalls: [...openCalls(input.messages).keys()].map((id) => ({
        id,
        sourceId: id,
        name: '',
        owner: undefined,
      })),
      maxIdLength: Infinity,
      rawEvents: true,
      isStoredId: (id) => sentIds.has(id),
      isFrontendTool: (name) => input.tools.some((tool) => tool.name === name),
      emit: (event) => this.forward(event),
      close: (event, pendingIds) => this.close(event, pendingIds),
      dropped: (type, problem) => this.warn(type, problem),
    });
  }

  get messages(): Message[] {
    return this.rules.log.messages.filter(({ id, role }) => role !== 'activity' && !this.muted.has(id));
  }

  readonly receive = (event: unknown): boolean => {
    if (isRecord(event) && typeof event.type === 'string') this.route(this.thinking.upgrade(event) as AGUIEvent);
    else this.warn('none', 'not an event');
    return this.closing !== undefined;
  };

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

  private warn(type: string, problem: string): void {
    if (!this.warned) logger.warn(`Dropped an event of type ${quote(type)} from the remote: ${quote(problem)}`);
    this.warned = true;
  }
}
