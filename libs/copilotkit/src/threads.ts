import { contentToText, EventType, type Message } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { z } from 'zod/v4';
import { AguiService, type AguiCaller, type ThreadSummary } from '../../../src/index.js';
import { parseRequest } from './parse-request.js';

const listQuery = z.object({
  agentId: z.string().optional(),
  includeArchived: z.stringbool().optional(),
  limit: z.coerce.number().optional(),
  cursor: z.string().optional(),
});
const changesBody = z.object({ name: z.string().optional(), archived: z.boolean().optional() });

/** The thread calls of CopilotKit's `useThreads` and of its inspector. */
@Injectable()
export class CopilotKitThreads {
  constructor(private readonly agui: AguiService) {}

  async list(caller: AguiCaller, query: unknown): Promise<object> {
    const { agentId: agent, includeArchived, limit, cursor } = parseRequest(listQuery, query);
    const archived = includeArchived ? 'all' : false;
    const { threads, nextCursor = null } = await this.agui.listThreads(caller, { agent, archived, limit, cursor });
    return { threads: threads.map((thread) => threadRecord(caller, thread)), nextCursor };
  }

  async messages(caller: AguiCaller, threadId: string): Promise<object> {
    const { messages } = await this.agui.getThread(caller, threadId);
    return { messages: messages.map(inspectorMessage) };
  }

  /** Snapshots, since a thread outlives the events of its runs. */
  async events(caller: AguiCaller, threadId: string): Promise<object> {
    const { messages, state, updatedAt } = await this.agui.getThread(caller, threadId);
    const timestamp = Date.parse(updatedAt);
    return {
      events: [
        { type: EventType.MESSAGES_SNAPSHOT, messages, timestamp },
        { type: EventType.STATE_SNAPSHOT, snapshot: state, timestamp },
      ],
    };
  }

  async state(caller: AguiCaller, threadId: string): Promise<object> {
    const { state } = await this.agui.getThread(caller, threadId, { limit: 1 });
    return { state };
  }

  async update(caller: AguiCaller, threadId: string, body: unknown): Promise<object> {
    const { name: title, archived } = parseRequest(changesBody, body);
    return threadRecord(caller, await this.agui.updateThread(caller, threadId, { title, archived }));
  }

  archive(caller: AguiCaller, threadId: string): Promise<object> {
    return this.update(caller, threadId, { archived: true });
  }

  async delete(caller: AguiCaller, threadId: string): Promise<object> {
    await this.agui.deleteThread(caller, threadId);
    return { threadId, deleted: true };
  }
}

function threadRecord({ user }: AguiCaller, { threadId, title, agent, archived, createdAt, updatedAt }: ThreadSummary) {
  const owner = { organizationId: user.tenant ?? '', createdById: user.id };
  return { id: threadId, name: title, agentId: agent, ...owner, archived, createdAt, updatedAt };
}

function inspectorMessage(message: Message): object {
  const { id, role } = message;
  if (role === 'activity') return { id, role, activityType: message.activityType };
  const content = contentToText(message.content);
  if (role === 'tool') return { id, role, content, toolCallId: message.toolCallId };
  if (role !== 'assistant') return { id, role, content };
  const toolCalls = message.toolCalls?.map((call) => ({
    id: call.id,
    name: call.function.name,
    args: call.function.arguments,
  }));
  return { id, role, content, toolCalls };
}
