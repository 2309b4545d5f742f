import { randomUUID } from 'node:crypto';
import { EventType, type AGUIEvent, type Context, type Message, type ResumeEntry } from '@ag-ui/core';
import { resultEvent } from '../../protocol/call-status.js';
import type { AguiRun, ToolOutcome } from '../../interfaces/run.js';
import type { AguiUser } from '../../interfaces/user.js';
import { deepFreeze } from '../../protocol/json.js';
import { placeResults } from '../../protocol/transcript.js';
import { turnText, type RunPlan } from '../planning/plan.js';
import type { RunRequest } from '../run-request.js';
import type { SharedState } from './shared-state.js';

export interface RunInternals {
  request: RunRequest;
  plan: RunPlan;
  state: SharedState;
  abort: AbortController;
  /** The request's own messages, which an interceptor may replace before the run begins. */
  newMessages: Message[];
  /** The results that this run has given to earlier calls. */
  settled: Message[];
  emit(event: AGUIEvent): void;
  ask: AguiRun['ask'];
  execute(name: string, args: unknown, toolCallId: string): Promise<ToolOutcome>;
}

/** What agents, tools and interceptors get of a run. */
export class RunHandle implements AguiRun {
  readonly user: AguiUser;
  readonly agent: string;
  readonly threadId: string;
  readonly runId: string;
  readonly state: SharedState;
  declare private readonly internals: RunInternals;

  constructor(internals: RunInternals) {
    // Not enumerable, so that logging a run does not print the request with its token.
    Object.defineProperty(this, 'internals', { value: internals });
    const { caller, agent, input } = internals.request;
    this.user = caller.user;
    this.agent = agent.name;
    this.threadId = input.threadId;
    this.runId = input.runId;
    this.state = internals.state;
  }

  get text(): string {
    return turnText(this.internals.newMessages, this.internals.plan.branch);
  }

  get messages(): Message[] {
    const { plan, newMessages, settled } = this.internals;
    const added = deepFreeze([...plan.supplied, ...newMessages, ...settled]);
    return placeResults(plan.branch.flatMap(({ messages }) => messages).concat(added));
  }

  get newMessages(): Message[] {
    return this.internals.newMessages.map(deepFreeze);
  }

  get context(): Context[] {
    return this.internals.request.input.context;
  }

  get forwardedProps(): unknown {
    return this.internals.request.input.forwardedProps;
  }

  get resume(): ResumeEntry[] {
    return this.internals.plan.interrupts.flatMap(({ continuation, answer, started, agent }) => {
      if (continuation.kind !== 'agent' || !started || !answer || agent !== this.agent) return [];
      const { expired: _expired, ...entry } = answer;
      return structuredClone({ ...entry, interruptId: continuation.sourceId });
    });
  }

  get signal(): AbortSignal {
    return this.internals.abort.signal;
  }

  readonly emit = (event: AGUIEvent): void => this.internals.emit(event);

  readonly ask: AguiRun['ask'] = (question) => this.internals.ask(question);

  readonly callTool = async (name: string, args: unknown = {}): Promise<ToolOutcome> => {
    const toolCallId = randomUUID();
    this.emit({ type: EventType.TOOL_CALL_START, toolCallId, toolCallName: name });
    this.emit({
      type: EventType.TOOL_CALL_ARGS,
      toolCallId,
      delta: typeof args === 'string' ? args : JSON.stringify(args),
    });
    this.emit({ type: EventType.TOOL_CALL_END, toolCallId });
    const outcome = await this.internals.execute(name, args, toolCallId);
    if (outcome.status !== 'deferred') this.emit(resultEvent(toolCallId, outcome.content));
    return outcome;
  };

  /** Frameworks store their run context, and this one must not go with it. */
  toJSON(): { threadId: string; runId: string } {
    return { threadId: this.threadId, runId: this.runId };
  }
}
