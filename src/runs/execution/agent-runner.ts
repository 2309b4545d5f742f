import { randomUUID } from 'node:crypto';
import {
  EventType,
  type AGUIEvent,
  type RunFinishedEvent,
  type ToolCallResultEvent,
  type ToolMessage,
} from '@ag-ui/core';
import type { Observer } from 'rxjs';
import { isModuleCall, isPending } from '../../approvals/decisions.js';
import { answersOf, InterruptCollector, Paused } from '../../approvals/interrupt-collector.js';
import type { AguiInterceptor } from '../../interfaces/interceptor.js';
import type { AguiRun } from '../../interfaces/run.js';
import type { AguiCaller } from '../../interfaces/user.js';
import { resultEvent, statusMetadata } from '../../protocol/call-status.js';
import { ChunkExpander } from '../../protocol/chunks.js';
import { cleanEvent } from '../../protocol/clean-event.js';
import { runFailure, safeError } from '../../protocol/errors.js';
import { EMPTY_STATE } from '../../protocol/state-document.js';
import { isClosing, type ClosingEvent } from '../../protocol/stream-rules.js';
import { wholeCall } from '../../protocol/transcript.js';
import type { CallLedger } from '../../tools/call-ledger.js';
import { noCheckpoint, ToolRunner, type ToolHost } from '../../tools/tool-runner.js';
import type { RunWriter } from '../active/run-writer.js';
import { abortedEvent, type AbortCause } from '../command/run-control.js';
import { RunLog } from '../command/run-log.js';
import { AgentInvocation } from './agent-invocation.js';
import { DurableAgent, type DurableHost, type KeptOutput } from './durable-agent.js';
import { ModelHistory } from './model-history.js';
import { resumedCalls, type PlannedRun, type ResumedCall } from './planned-run.js';
import type { Sink } from './read-output.js';
import { expectResults, resumeCall } from './resumed-calls.js';
import { RunHandle } from './run-handle.js';
import { SharedState } from './shared-state.js';
import { UsageMeter } from './usage-meter.js';

/**
 * The agent's side of a run, inside the interceptors. It runs the approved calls, then the agent, and ends its events
 * with one closing event: the agent's own, or that of an abort.
 */
export class AgentRunner implements Sink, DurableHost, ToolHost {
  readonly run: AguiRun;
  readonly state: SharedState;
  readonly history: ModelHistory;
  readonly tools: ToolRunner;
  readonly interrupts: InterruptCollector;
  readonly durable?: DurableAgent;
  readonly caller: Required<AguiCaller>;
  readonly interceptors: AguiInterceptor[];
  readonly ledger?: CallLedger;
  readonly hasWorkers: boolean;
  closed = false;
  private readonly log: RunLog;
  private readonly results: ToolMessage[] = [];
  private readonly chunks = new ChunkExpander((event) => this.forward(event));
  /** What an interceptor emits through the run before it has begun. */
  private readonly early: AGUIEvent[] = [];
  private started?: { events: Observer<AGUIEvent>; writer: RunWriter; invocation: AgentInvocation };
  private stopReading?: () => void;
  /** An agent that sends RUN_STARTED speaks the whole protocol, so its stream is cut if it has no closing event. */
  private owesClosingEvent = false;

  constructor(
    private readonly planned: PlannedRun,
    stateLimit: number,
  ) {
    const { command, scope, tree, plan, input, continued } = planned;
    this.log = new RunLog(command);
    const interrupts = (this.interrupts = new InterruptCollector(command.agent, (id) => tree.has(id)));
    const question = plan.interrupts.resumed.find(({ continuation }) => continuation.kind === 'question');
    this.history = new ModelHistory(planned);
    const stateJson = continued?.checkpoint.state ?? continued?.stateJson ?? input.stateJson;
    this.state = new SharedState(stateJson, stateLimit, (event) => this.send(event));
    const durable = (this.durable = planned.durable ? new DurableAgent(planned, this) : undefined);
    this.run = new RunHandle(planned, this.history, this.state, this.results, {
      // The agent's own stream ends the run; a tool's progress cannot.
      emit: (event) => {
        if (!isClosing(event) && event?.type !== EventType.RUN_STARTED) this.push(event);
      },
      ask: scope.agent.adapter ? refuseToAsk : interrupts.asker(answersOf(question), { kind: 'question' }),
      callTool: (name, args = {}) => this.callTool(name, args),
      checkpoint: durable && !scope.agent.adapter ? () => durable.checkpoint({ repeats: true }) : noCheckpoint,
    });
    this.caller = scope.caller;
    this.interceptors = planned.interceptors;
    this.ledger = durable?.ledger;
    this.hasWorkers = planned.hasWorkers;
    this.tools = new ToolRunner(this, scope.agent.tools, scope.frontendTools);
  }

  logError(what: string, error: unknown): void {
    this.log.error(what, error);
  }

  /** The framework's own form of the output, as JSON. Throws if it is not JSON. */
  get native(): string | undefined {
    return this.started?.invocation.native;
  }

  /** False for good if an interceptor answers in the agent's place. */
  get hasStarted(): boolean {
    return this.started !== undefined;
  }

  /** `kept` is what earlier attempts have left of the run. */
  start(events: Observer<AGUIEvent>, writer: RunWriter, kept?: KeptOutput): void {
    const { planned, run, results, tools, interrupts } = this;
    const records = writer.records(planned.scope.agent.adapter?.framework);
    const meter = new UsageMeter(planned, run, writer);
    const invocation = new AgentInvocation(
      run,
      records,
      planned,
      this.history,
      results,
      tools,
      interrupts,
      meter,
      this.durable,
    );
    this.started = { events, writer, invocation };
    if (!kept && planned.input.stateJson !== (planned.command.state?.json ?? EMPTY_STATE)) this.state.sendSnapshot();
    for (const event of this.early.splice(0)) this.send(event);

    if (kept) results.push(...kept.results);
    const isOpen = ({ call }: ResumedCall): boolean => !kept || kept.open.some(({ id }) => id === call.id);
    const resumed = resumedCalls(planned.plan).filter(isOpen);
    expectResults(resumed, this);
    planned.control.onAbort((cause) => this.abort(cause));
    this.work(resumed, invocation, writer, kept)
      .catch((error: unknown) => (error instanceof Paused ? tools.idle() : Promise.reject(error as Error)))
      .then(() =>
        this.owesClosingEvent && !this.closed ? planned.control.abort(runFailure('stream_cut')) : this.finish(),
      )
      .catch((error: unknown) => this.fail(error));
  }

  push(output: AGUIEvent | string): void {
    if (this.closed) return;
    try {
      if (typeof output === 'string' || !isClosing(output)) this.chunks.push(output);
      else this.closeAs(output);
    } catch (error) {
      this.fail(error);
    }
  }

  streamedArguments(toolCallId: string): string | undefined {
    return this.started?.invocation.calls.argumentsOf(toolCallId);
  }

  endMessages(): void {
    this.chunks.endMessages();
  }

  caughtUp(): Promise<void> | undefined {
    return this.started?.writer.caughtUp();
  }

  onClose(stop: () => void): void {
    if (this.closed) stop();
    else this.stopReading = stop;
  }

  private async work(
    resumed: ResumedCall[],
    invocation: AgentInvocation,
    writer: RunWriter,
    kept?: KeptOutput,
  ): Promise<void> {
    for (const held of resumed) {
      if (this.closed || !isModuleCall(held.entry)) continue;
      const result = await resumeCall(held, this, invocation);
      if (!result) continue;
      const { id: toolCallId, sourceId, owner: subagentRunId } = held.call;
      const { content, status } = result;
      // One id for both, since the run may name the result as too long for the model.
      const id = randomUUID();
      this.results.push({ id, role: 'tool', toolCallId, content, subagentRunId, ...statusMetadata(status) });
      this.push({ ...resultEvent(sourceId, content, undefined, status), messageId: id });
      await writer.flush();
    }
    if (this.closed || this.planned.plan.waits || this.interrupts.raised.length) return;
    if (this.durable) {
      const open = kept?.open.filter(({ id }) => !this.results.some(({ toolCallId }) => toolCallId === id)) ?? [];
      const goesOn = await this.durable.prepare(open, this.run.resume.length > 0);
      if (this.closed) return;
      // The run pauses without its agent, but the answer must find the items of the earlier attempts.
      if (!goesOn) return this.history.earlier.some(({ items }) => items) ? invocation.keep([]) : undefined;
    }
    await invocation.stream(this);
  }

  private async callTool(name: string, args: unknown): ReturnType<AguiRun['callTool']> {
    const toolCallId = this.durable?.earlierId(name, args) ?? randomUUID();
    for (const event of wholeCall(toolCallId, name, args)) this.push(event);
    const outcome = await this.tools.execute(name, args, toolCallId);
    if (outcome.status === 'deferred') return outcome;
    const isUnknown = this.tools.unreported.get(toolCallId)?.status === 'unknown';
    this.push(resultEvent(toolCallId, outcome.content));
    return isUnknown ? { ...outcome, status: 'unknown' } : outcome;
  }

  private forward(event: AGUIEvent): void {
    const type = (event as AGUIEvent | undefined)?.type;
    if (type === EventType.RUN_STARTED) return void (this.owesClosingEvent = true);
    if (type === EventType.STATE_SNAPSHOT || type === EventType.STATE_DELTA) this.state.observe(event);
    if (isClosing(event)) return this.close(event);
    if (type === undefined) return;
    this.started?.invocation.calls.observe(event);
    this.started?.invocation.meter.observe(event);
    if (event.type === EventType.TOOL_CALL_RESULT) this.report(event);
    else this.send(event);
    this.durable?.checkpoints.observe(event);
  }

  private report(event: ToolCallResultEvent): void {
    // The module knows what came of the calls that it ran or refused, so adapters need not say.
    const { status = 'done' } = this.tools.unreported.get(event.toolCallId) ?? {};
    this.tools.unreported.delete(event.toolCallId);
    this.send(
      status === 'done' ? event : { ...event, metadata: { ...event.metadata, ...statusMetadata(status).metadata } },
    );
    if (this.planned.control.callEnded(event.toolCallId)) void this.started?.writer.flush();
  }

  send(event: AGUIEvent): void {
    if (this.closed) return;
    if (this.started) this.started.events.next(event);
    else this.early.push(event);
  }

  /** Follows the agent's own closing event. */
  private closeAs(candidate: ClosingEvent): void {
    const cleaned = cleanEvent(candidate, false);
    if (cleaned.problem !== undefined) throw new Error(`The agent's closing event is not valid (${cleaned.problem}).`);
    const event = cleaned.value as ClosingEvent;
    const { control } = this.planned;
    for (const usage of event.usage ?? []) this.started!.invocation.addUsage(usage);
    if (event.type === EventType.RUN_ERROR)
      return control.abort({ code: event.code ?? 'agent_error', message: event.message });
    if (event.outcome?.type === 'cancelled') return control.abort('stop');
    if (event.outcome?.type === 'interrupt') for (const each of event.outcome.interrupts) this.interrupts.adopt(each);
    this.finish(event);
  }

  private finish(own?: RunFinishedEvent): void {
    if (this.closed) return;
    const { threadId, runId } = this.run;
    const waiting = [...this.planned.plan.interrupts.held.filter(isPending), ...this.interrupts.raised];
    const interrupts = waiting.map(({ interrupt }) => interrupt);
    const outcome = interrupts.length
      ? { type: 'interrupt' as const, interrupts }
      : (own?.outcome ?? { type: 'success' });
    const event: RunFinishedEvent = { type: EventType.RUN_FINISHED, threadId, runId, outcome };
    if (own?.result !== undefined) event.result = own.result;
    if (own?.metadata) event.metadata = own.metadata;
    this.chunks.push(event);
  }

  private fail(error: unknown): void {
    if (this.closed) return;
    this.log.error('The run failed', error);
    this.planned.control.thrown ??= error;
    this.planned.control.abort(safeError(error) ?? runFailure('agent_error'));
  }

  private abort(cause: AbortCause): void {
    for (const listener of this.started!.invocation.abortListeners) listener();
    for (const [toolCallId, { content, status }] of this.tools.unreported) {
      this.durable?.ledger.noteAnswered(toolCallId);
      this.send(resultEvent(toolCallId, content, undefined, status));
    }
    this.close(abortedEvent(this.run, cause));
  }

  private close(event: ClosingEvent): void {
    if (this.closed) return;
    for (const each of this.durable?.unrepeatedCalls() ?? []) this.send(each);
    // Only now is it known whether the thread keeps a cut.
    const { cutEvent } = this.history;
    this.closed = true;
    const { events, invocation } = this.started!;
    if (cutEvent) events.next(cutEvent);
    const usage = invocation.meter.close();
    events.next(usage ? { ...event, usage } : event);
    events.complete();
    this.stopReading?.();
  }
}

function refuseToAsk(): Promise<never> {
  return Promise.reject(
    new Error("With a framework, only an @AguiTool can ask: use the run that is the tool's argument."),
  );
}
