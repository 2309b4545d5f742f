import { randomUUID } from 'node:crypto';
import {
  EventType,
  PROTOCOL_VERSION,
  type AGUIEvent,
  type Interrupt,
  type ResumeEntry,
  type RunAgentInput,
  type UserMessage,
} from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { lastValueFrom, map, toArray } from 'rxjs';
import { AguiService, parseArguments, type AguiCaller, type AguiUser, type ThreadView } from '../../../../src/index.js';

export const TOOL_AGENT = 'agui-tool-caller';

export interface TestedCall {
  id: string;
  name: string;
  args: unknown;
  /** Absent while the call waits. */
  result?: unknown;
}

export interface TestedRun {
  events: AGUIEvent[];
  /** What the agent said in this run, without its subagents. */
  text: string;
  /** The calls that this run made or answered. */
  calls: TestedCall[];
  state: unknown;
  interrupts: Interrupt[];
  error?: { code?: string; message: string };
}

/** Runs agents and tools in process, through everything but HTTP: guards, interceptors, approvals and history. */
@Injectable()
export class AguiTester {
  constructor(private readonly agui: AguiService) {}

  /** A new thread of this user with this agent. Guards and request-scoped providers get `request`. */
  thread(agent: string, user: AguiUser | string, request?: object): TestedThread {
    const who = (typeof user === 'string' ? { id: user } : user) as AguiUser;
    return new TestedThread(this.agui, agent, {
      user: who,
      request: request && { headers: {}, user: who, ...request },
    });
  }

  /** A thread in which `callTool` stands in for a model. */
  tools(user: AguiUser | string, request?: object): TestedThread {
    return this.thread(TOOL_AGENT, user, request);
  }
}

export class TestedThread {
  readonly threadId: string = randomUUID();
  private waiting: Interrupt[] = [];

  constructor(
    private readonly agui: AguiService,
    private readonly agent: string,
    private readonly caller: AguiCaller,
  ) {}

  send(content: UserMessage['content'], input?: Partial<RunAgentInput>): Promise<TestedRun> {
    return this.run({ messages: [{ id: randomUUID(), role: 'user', content }], ...input });
  }

  /** Only in a thread from `tools`. */
  callTool(name: string, args: unknown = {}, input?: Partial<RunAgentInput>): Promise<TestedRun> {
    return this.send(JSON.stringify([name, args]), input);
  }

  /** Gives every waiting interrupt this payload: for an approval, `{ approved: true }`. */
  answer(payload: unknown): Promise<TestedRun> {
    if (!this.waiting.length) throw new Error('The last run left no interrupt to answer.');
    return this.run({
      resume: this.waiting.map(({ id }): ResumeEntry => ({ interruptId: id, status: 'resolved', payload })),
    });
  }

  /** Any other request, such as a frontend tool's result. A refusal rejects with its `AguiException`. */
  async run(input: Partial<RunAgentInput>): Promise<TestedRun> {
    const { agui, caller, threadId } = this;
    const body = { threadId, runId: randomUUID(), protocolVersion: PROTOCOL_VERSION, messages: [], ...input };
    const events = await lastValueFrom(
      agui.run(caller, this.agent, body).pipe(
        map(({ event }) => event),
        toArray(),
      ),
    );
    const thread = await agui.getThread(caller, threadId);
    this.waiting = thread.interrupts;
    const closing = events.at(-1);
    return {
      events,
      text: events
        .map((event) => (event.type === EventType.TEXT_MESSAGE_CONTENT && !event.subagentRunId ? event.delta : ''))
        .join(''),
      calls: callsIn(events, thread),
      state: thread.state,
      interrupts: thread.interrupts,
      error: closing?.type === EventType.RUN_ERROR ? { code: closing.code, message: closing.message } : undefined,
    };
  }
}

function callsIn(events: AGUIEvent[], { messages }: ThreadView): TestedCall[] {
  const ids = new Set(events.map((event) => ('toolCallId' in event ? event.toolCallId : undefined)));
  const calls = messages.flatMap((message) => (message.role === 'assistant' ? (message.toolCalls ?? []) : []));
  return calls
    .filter(({ id }) => ids.has(id))
    .map(({ id, function: { name, arguments: args } }) => {
      const result = messages.find((message) => message.role === 'tool' && message.toolCallId === id);
      return { id, name, args: parseArguments(args) ?? args, ...(result && { result: result.content }) };
    });
}
