import { EventType, type AGUIEvent, type Message } from '@ag-ui/core';
import { MessageLog } from '../../protocol/message-log.js';
import { openCalls } from '../../protocol/transcript.js';

/** The calls that an agent has made in this run, so that it can be started again behind them without repeating one. */
export class CallLog {
  /** The agent has said something that its last calls do not follow, which a new start would say again. */
  speaking = false;
  private log?: MessageLog;
  private streamed?: Map<string, string>;
  private step = 0;
  private isSound = true;

  /** `open` are the calls of a durable run's earlier attempts that the agent has yet to answer. */
  constructor(private open?: Set<string>) {}

  get messages(): Message[] {
    return this.log?.messages ?? [];
  }

  /** Whether the agent is between two model calls, with a result for every call. */
  get isAtRest(): boolean {
    return this.isSound && !this.speaking && openCalls(this.messages).size === 0;
  }

  /** The arguments of the newest call with this id, as the agent or a subagent streamed them. */
  argumentsOf(toolCallId: string): string | undefined {
    return this.streamed?.get(toolCallId);
  }

  observe(event: AGUIEvent): void {
    if (event.type === EventType.TEXT_MESSAGE_CONTENT) return void (this.speaking = true);
    if (event.type === EventType.TOOL_CALL_START) (this.streamed ??= new Map()).set(event.toolCallId, '');
    else if (event.type === EventType.TOOL_CALL_ARGS)
      this.streamed?.set(event.toolCallId, (this.streamed.get(event.toolCallId) ?? '') + event.delta);
    if (!('toolCallId' in event) || event.subagentRunId !== undefined) return;
    const log = (this.log ??= new MessageLog());
    const open = (this.open ??= new Set());
    const { toolCallId } = event as { toolCallId: string };
    if (event.type === EventType.TOOL_CALL_START) {
      this.isSound &&= !open.has(toolCallId);
      open.add(toolCallId);
      log.apply({ ...event, parentMessageId: `calls-${this.step}` });
    } else if (!open.has(toolCallId)) return;
    else if (event.type === EventType.TOOL_CALL_ARGS) log.apply(event);
    else if (event.type === EventType.TOOL_CALL_RESULT) {
      open.delete(toolCallId);
      log.apply(event);
      this.speaking = false;
      if (!open.size) this.step++;
    }
  }
}
