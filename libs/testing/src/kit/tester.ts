import { randomUUID } from 'node:crypto';
import {
  EventType,
  PROTOCOL_VERSION,
  type AGUIEvent,
  type Interrupt,
  type ResumeEntry,
  type RunAgentInput,
  type RunErrorEvent,
  type RunFinishedEvent,
  type TokenUsage,
  type UserMessage,
} from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { setTimeout as sleep } from 'node:timers/promises';
import { lastValueFrom, toArray } from 'rxjs';
import {
  AguiService,
  parseArguments,
  type AguiCaller,
  type AguiFrame,
  type AguiUser,
  type ApprovalAnswer,
  type ThreadView,
} from '../../../../src/index.js';

export const TOOL_AGENT = 'agui-tool-caller';

const POLL_MS = 10;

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
  /** The typed value that the run finished with. */
  result?: unknown;
  usage: TokenUsage[];
  /** What a client is told of a failure. */
  error?: { code?: string; message: string };
  /** What was thrown, if that failed the run. */
  cause?: unknown;
}

/** Runs agents and tools in process, through everything but HTTP: guards, interceptors, approvals and history. */
@Injectable()
export class AguiTester {
  constructor(private readonly agui: AguiService) {}

  /** A new thread of this user with this agent. Guards and request-scoped providers get `request`. */
  thread(agent: string, user: AguiUser | string, request?: object): TestedThread {
    const owner = callerOf(user, request);
    return new TestedThread(this.agui, { agent, threadId: randomUUID(), owner, waiting: [] }, owner);
  }

  /** A thread in which `callTool` stands in for a model. */
  tools(user: AguiUser | string, request?: object): TestedThread {
    return this.thread(TOOL_AGENT, user, request);
  }
}

/** What the users who act on one thread share. */
interface SharedThread {
  agent: string;
  threadId: string;
  owner: AguiCaller;
  /** What the owner's last run left to answer. */
  waiting: Interrupt[];
}

export class TestedThread {
  readonly threadId: string;

  constructor(
    private readonly agui: AguiService,
    private readonly shared: SharedThread,
    private readonly caller: AguiCaller,
  ) {
    this.threadId = shared.threadId;
  }

  /** The same thread id and waiting interrupts, in the hands of another user, or of the owner with other rights. */
  as(user: AguiUser | string, request?: object): TestedThread {
    return new TestedThread(this.agui, this.shared, callerOf(user, request));
  }

  send(content: UserMessage['content'], input?: Partial<RunAgentInput>): Promise<TestedRun> {
    return this.run({ messages: [{ id: randomUUID(), role: 'user', content }], ...input });
  }

  /** Only in a thread from `tools`. */
  callTool(name: string, args: unknown = {}, input?: Partial<RunAgentInput>): Promise<TestedRun> {
    return this.send(JSON.stringify([name, args]), input);
  }

  /**
   * Gives every waiting interrupt this payload: for an approval, `{ approved: true }`. Another user than the owner answers
   * those that have `approvers`, and gets what the worker's runs then did.
   */
  answer(payload: unknown): Promise<TestedRun> {
    if (!this.shared.waiting.length) throw new Error('The last run left no interrupt to answer.');
    const approvals = this.shared.waiting.filter(({ metadata }) => metadata?.approvers);
    if (!this.isOwner && approvals.length) return this.decide(approvals, payload as ApprovalAnswer);
    return this.run({
      resume: this.shared.waiting.map(({ id }): ResumeEntry => ({ interruptId: id, status: 'resolved', payload })),
    });
  }

  /** Any other request, such as a frontend tool's result. A refusal rejects with its `AguiException`. */
  async run(input: Partial<RunAgentInput>): Promise<TestedRun> {
    const { agui, caller, threadId } = this;
    const body = { threadId, runId: randomUUID(), protocolVersion: PROTOCOL_VERSION, messages: [], ...input };
    const frames = await lastValueFrom(agui.run(caller, this.shared.agent, body).pipe(toArray()));
    const thread = await agui.getThread(caller, threadId);
    if (this.isOwner) this.shared.waiting = thread.interrupts;
    return testedRun(frames, thread);
  }

  private async decide(approvals: Interrupt[], answer: ApprovalAnswer): Promise<TestedRun> {
    const { agui, threadId } = this;
    const { owner } = this.shared;
    const frames: AguiFrame[] = [];
    for (const { id } of approvals) {
      const known = (await agui.listRuns(owner, threadId)).length;
      await agui.decideApproval(this.caller, id, answer);
      let runId: string | undefined;
      while (!(runId = (await agui.listRuns(owner, threadId))[known]?.runId)) await sleep(POLL_MS);
      frames.push(...(await lastValueFrom(agui.runEvents(owner, threadId, runId).pipe(toArray()))));
    }
    const thread = await agui.getThread(owner, threadId);
    this.shared.waiting = thread.interrupts;
    return testedRun(frames, thread);
  }

  private get isOwner(): boolean {
    const [one, other] = [this.caller, this.shared.owner].map(({ user }) => `${user.tenant ?? ''}\n${user.id}`);
    return one === other;
  }
}

function testedRun(frames: AguiFrame[], thread: ThreadView): TestedRun {
  const events = frames.map(({ event }) => event);
  const { event, cause } = frames.at(-1)!;
  const closing = event as RunFinishedEvent | RunErrorEvent;
  return {
    events,
    text: events
      .map((event) => (event.type === EventType.TEXT_MESSAGE_CONTENT && !event.subagentRunId ? event.delta : ''))
      .join(''),
    calls: callsIn(events, thread),
    state: thread.state,
    interrupts: thread.interrupts,
    result: closing.type === EventType.RUN_FINISHED ? closing.result : undefined,
    usage: closing.usage ?? [],
    error: closing.type === EventType.RUN_ERROR ? { code: closing.code, message: closing.message } : undefined,
    cause,
  };
}

function callerOf(user: AguiUser | string, request: object | undefined): AguiCaller {
  const who = (typeof user === 'string' ? { id: user } : user) as AguiUser;
  return { user: who, request: request && { headers: {}, user: who, ...request } };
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
