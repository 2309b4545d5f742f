import {
  EventType,
  mergeMetadata,
  type ActivityMessage,
  type AGUIEvent,
  type AssistantMessage,
  type Message,
  type ToolCall,
} from '@ag-ui/core';
import { applyPatch } from './patch.js';
import { withoutText } from './revisions.js';
import { placeResults } from './transcript.js';

/** Folds one run's well-formed events into the messages that the AG-UI client builds from them. */
export class MessageLog {
  /** The texts that were taken back. */
  readonly withdrawn: string[] = [];
  private readonly byId = new Map<string, Message>();
  private readonly calls = new Map<string, ToolCall>();

  get messages(): Message[] {
    return placeResults([...this.byId.values()]);
  }

  find(id: string): Message | undefined {
    return this.byId.get(id);
  }

  /** Takes the text out of a message. False if it had none. */
  withdraw(id: string): boolean {
    const message = this.byId.get(id);
    if (!message?.content) return false;
    if (message.role === 'assistant') this.withdrawn.push(message.content);
    const rest = withoutText(message);
    if (rest) this.byId.set(id, rest);
    else this.byId.delete(id);
    return true;
  }

  apply(event: AGUIEvent): void {
    const target = this.change(event);
    if (target && event.metadata) target.metadata = mergeMetadata(target.metadata, event.metadata);
  }

  /** Returns what the event's metadata belongs to. */
  private change(event: AGUIEvent): Message | ToolCall | undefined {
    switch (event.type) {
      case EventType.TEXT_MESSAGE_CONTENT:
      case EventType.REASONING_MESSAGE_CONTENT: {
        const message = this.byId.get(event.messageId) as AssistantMessage;
        message.content = (message.content ?? '') + event.delta;
        return message;
      }
      case EventType.TOOL_CALL_ARGS: {
        const call = this.calls.get(event.toolCallId)!;
        call.function.arguments += event.delta;
        return call;
      }
      case EventType.TEXT_MESSAGE_START: {
        const { messageId: id, role = 'assistant', name } = event;
        return this.add({ id, role, content: '', ...(name !== undefined && { name }) }, event);
      }
      case EventType.REASONING_MESSAGE_START:
        return this.add({ id: event.messageId, role: 'reasoning', content: '' }, event);
      case EventType.TEXT_MESSAGE_END:
      case EventType.REASONING_MESSAGE_END:
        return this.byId.get(event.messageId);
      case EventType.TOOL_CALL_START: {
        const call: ToolCall = {
          id: event.toolCallId,
          type: 'function',
          function: { name: event.toolCallName, arguments: '' },
        };
        const parent = this.add<AssistantMessage>({ id: event.parentMessageId!, role: 'assistant' }, event);
        (parent.toolCalls ??= []).push(call);
        this.calls.set(call.id, call);
        return call;
      }
      case EventType.TOOL_CALL_END:
        return this.calls.get(event.toolCallId);
      case EventType.TOOL_CALL_RESULT:
        return this.add(
          { id: event.messageId, role: 'tool', toolCallId: event.toolCallId, content: event.content },
          event,
        );
      case EventType.ACTIVITY_SNAPSHOT: {
        const fields = { activityType: event.activityType, content: event.content };
        const activity = this.add({ id: event.messageId, role: 'activity', ...fields }, event);
        return event.replace === false ? activity : Object.assign(activity, fields);
      }
      case EventType.ACTIVITY_DELTA: {
        const activity = this.byId.get(event.messageId) as ActivityMessage;
        const content = applyPatch(activity.content, event.patch);
        return Object.assign(activity, { activityType: event.activityType, content });
      }
      case EventType.REASONING_ENCRYPTED_VALUE: {
        const entity = (event.subtype === 'tool-call' ? this.calls : this.byId).get(event.entityId);
        Object.assign(entity!, { encryptedValue: event.encryptedValue });
        return undefined;
      }
      default:
        return undefined;
    }
  }

  private add<T extends Message>(message: T, { subagentRunId }: { subagentRunId?: string }): T {
    const existing = this.byId.get(message.id);
    if (existing) return existing as T;
    if (subagentRunId !== undefined) message.subagentRunId = subagentRunId;
    this.byId.set(message.id, message);
    return message;
  }
}
