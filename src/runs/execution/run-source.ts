import { aggregateTokenUsage, EventType, type AGUIEvent, type Interrupt, type RunFinishedEvent } from '@ag-ui/core';
import { resultEvent } from '../../protocol/call-status.js';
import type { AguiInterceptor } from '../../interfaces/interceptor.js';
import { ChunkExpander } from '../../protocol/chunks.js';
import { cleanEvent } from '../../protocol/clean-event.js';
import { runFailure, safeError, type SafeError } from '../../protocol/errors.js';
import { isClosing, type ClosingEvent } from '../../protocol/stream-rules.js';
import { MISSING_RESULTS } from '../../protocol/transcript.js';
import type { ThreadRecords } from '../../interfaces/records.js';
import { answersOf, Paused, Pauses } from '../../tools/pauses.js';
import { isApproved } from '../../tools/tool-result.js';
import { ToolRunner } from '../../tools/tool-runner.js';
import type { RunPlan } from '../planning/plan.js';
import { isModuleCall } from '../planning/settlement.js';
import type { ThreadTree } from '../planning/thread-tree.js';
import type { RunLog } from '../run-log.js';
import type { RunRequest } from '../run-request.js';
import { AgentInvocation } from './agent-invocation.js';
import type { Sink } from './drain.js';
import { RunHandle, type RunInternals } from './run-handle.js';
import { SharedState } from './shared-state.js';

/** Where a run's events go, and what the source needs of the stored run. */
export interface Outlet {
  next(event: AGUIEvent): void;
  complete(): void;
  records: ThreadRecords;
  /** Resolves once everything emitted so far is committed, or cannot be. */
  commit(): Promise<void>;
  /** Sends the state first, because the client does not have it. */
  announceState: boolean;
}

/** The agent's side of a run: everything before the interceptors. It always ends with one closing event. */
export class RunSource implements Sink {
  readonly run: RunHandle;
  readonly internals: RunInternals;
  readonly pauses: Pauses;
  readonly hadApprovedCalls: boolean;
  ended = false;
  private invocation?: AgentInvocation;
  private outlet?: Outlet;
  readonly runner: ToolRunner;
  private readonly chunks = new ChunkExpander((event) => this.forward(event));
  /** What comes before the run has begun: an interceptor's `emit`, or a stop. */
  private readonly early: AGUIEvent[] = [];
  /** Approved calls, by the agent's ids, whose result has not come. */
  private readonly approved = new Set<string>();
  private whenSafe?: () => void;
  private stopSource?: () => void;
  private announced = false;

  constructor(
    request: RunRequest,
    plan: RunPlan,
    tree: ThreadTree,
    state: { json: string; limit: number },
    interceptors: AguiInterceptor[],
    private readonly log: RunLog,
  ) {
    this.pauses = new Pauses(request.agent.name, (id) => tree.has(id));
    const question = plan.interrupts.find(({ started, continuation }) => started && continuation.kind === 'question');
    this.internals = {
      request,
      plan,
      state: new SharedState(state.json, state.limit, (event) => this.send(event)),
      abort: new AbortController(),
      newMessages: [...plan.received, ...plan.users],
      settled: [],
      // The agent's own stream ends the run; a tool's progress cannot.
      emit: (event) => {
        if (!isClosing(event) && event?.type !== EventType.RUN_STARTED) this.push(event);
      },
      ask: request.agent.adapter ? refuseToAsk : this.pauses.asker(answersOf(question), { kind: 'question' }),
      execute: (name, args, toolCallId) => this.runner.execute(name, args, toolCallId),
    };
    this.run = new RunHandle(this.internals);
    const host = {
      run: this.run,
      caller: request.caller,
      pauses: this.pauses,
      interceptors,
      logError: log.error.bind(log),
    };
    this.runner = new ToolRunner(host, request.agent.tools, request.frontendTools);
    for (const { started, answer, interrupt } of plan.interrupts) {
      const call = started && isApproved(answer) && plan.inherited.find(({ id }) => id === interrupt.toolCallId);
      if (call) this.approved.add(call.sourceId);
    }
    this.hadApprovedCalls = this.approved.size > 0;
  }

  get native(): string | undefined {
    return this.invocation?.native;
  }

  start(outlet: Outlet): void {
    this.outlet = outlet;
    if (this.ended) return this.flushEarly(outlet);
    this.invocation = new AgentInvocation(this.run, outlet.records, this.internals, this.runner, this.pauses);
    this.proceed(this.invocation, outlet)
      .catch((error: unknown) => (error instanceof Paused ? this.runner.idle() : Promise.reject(error as Error)))
      .then(() => (this.announced ? this.abort(runFailure('stream_cut')) : this.finish()))
      .catch((error: unknown) => this.fail(error));
  }

  push(output: AGUIEvent | string): void {
    if (this.ended) return;
    try {
      if (typeof output === 'string' || !isClosing(output)) return this.chunks.push(output);
      const cleaned = cleanEvent(output, false);
      if (cleaned.problem !== undefined)
        throw new Error(`The agent's closing event is not valid (${cleaned.problem}).`);
      this.closeAs(cleaned.value as ClosingEvent);
    } catch (error) {
      this.fail(error);
    }
  }

  onEnd(stop: () => void): void {
    if (this.ended) stop();
    else this.stopSource = stop;
  }

  /** Calls back once no approved tool is running. */
  afterApprovedCalls(callback: () => void): void {
    if (this.approved.size) this.whenSafe = callback;
    else callback();
  }

  fail(error: unknown): void {
    if (this.ended) return;
    this.log.error('The run failed', error);
    this.abort(safeError(error) ?? runFailure('agent_error'));
  }

  /** Ends the run early: with an error, or else as cancelled. */
  abort(error?: SafeError): void {
    if (this.ended) return;
    for (const [toolCallId, content] of this.runner.unreported) this.send(resultEvent(toolCallId, content));
    this.end(error ? { type: EventType.RUN_ERROR, ...error } : this.finished({ type: 'cancelled' }));
    this.internals.abort.abort();
  }

  private async proceed(invocation: AgentInvocation, outlet: Outlet): Promise<void> {
    const { plan, state } = this.internals;
    if (outlet.announceState) this.send({ type: EventType.STATE_SNAPSHOT, snapshot: JSON.parse(state.json) });
    this.flushEarly(outlet);
    const held = plan.interrupts.flatMap((entry) => {
      const call =
        entry.started && isModuleCall(entry) && plan.inherited.find(({ id }) => id === entry.interrupt.toolCallId);
      return call ? { entry, call } : [];
    });
    for (const { call } of held) this.runner.unreported.set(call.sourceId, MISSING_RESULTS.notAnswered);
    for (const { entry, call } of held) {
      if (this.ended) return;
      this.runner.unreported.delete(call.sourceId);
      const content = await invocation.settle(entry, call);
      if (content === undefined) continue;
      this.push(resultEvent(call.sourceId, content));
      await outlet.commit();
    }
    if (!this.ended && !this.waiting().length && !plan.pendingToolCallIds.length) await invocation.stream(this);
  }

  private forward(event: AGUIEvent): void {
    const type = (event as AGUIEvent | undefined)?.type;
    if (type === EventType.RUN_STARTED) return void (this.announced = true);
    if (type === EventType.STATE_SNAPSHOT || type === EventType.STATE_DELTA) this.internals.state.observe(event);
    if (isClosing(event)) return this.end(event);
    if (type !== undefined) this.send(event);
    if (event?.type !== EventType.TOOL_CALL_RESULT) return;
    this.runner.unreported.delete(event.toolCallId);
    if (!this.approved.delete(event.toolCallId)) return;
    void this.outlet?.commit();
    if (!this.approved.size) this.whenSafe?.();
  }

  private send(event: AGUIEvent): void {
    if (this.ended) return;
    if (this.outlet) this.outlet.next(event);
    else this.early.push(event);
  }

  private flushEarly(outlet: Outlet): void {
    for (const event of this.early.splice(0)) outlet.next(event);
    if (this.ended) outlet.complete();
  }

  private closeAs(event: ClosingEvent): void {
    for (const usage of event.usage ?? []) this.invocation?.addUsage(usage);
    if (event.type === EventType.RUN_ERROR)
      return this.abort({ code: event.code ?? 'agent_error', message: event.message });
    if (event.outcome?.type === 'cancelled') return this.abort();
    if (event.outcome?.type === 'interrupt')
      for (const interrupt of event.outcome.interrupts) this.pauses.adopt(interrupt);
    this.finish(event);
  }

  private finish(own?: RunFinishedEvent): void {
    if (this.ended) return;
    const interrupts = this.waiting();
    const closing = this.finished(interrupts.length ? { type: 'interrupt', interrupts } : own?.outcome);
    if (own?.result !== undefined) closing.result = own.result;
    if (own?.metadata) closing.metadata = own.metadata;
    this.chunks.push(closing);
  }

  private waiting(): Interrupt[] {
    const carried = this.internals.plan.interrupts.filter(({ answer }) => !answer);
    return [...carried, ...this.pauses.raised].map(({ interrupt }) => interrupt);
  }

  private finished(outcome: RunFinishedEvent['outcome'] = { type: 'success' }): RunFinishedEvent {
    return { type: EventType.RUN_FINISHED, threadId: this.run.threadId, runId: this.run.runId, outcome };
  }

  private end(closing: ClosingEvent): void {
    if (this.ended) return;
    const usage = this.invocation?.usage.length ? aggregateTokenUsage(this.invocation.usage) : undefined;
    this.ended = true;
    if (this.outlet) this.outlet.next(usage ? { ...closing, usage } : closing);
    else this.early.push(closing);
    this.outlet?.complete();
    this.stopSource?.();
  }
}

function refuseToAsk(): Promise<never> {
  return Promise.reject(
    new Error("With a framework, only an @AguiTool can ask: use the run that is the tool's argument."),
  );
}
