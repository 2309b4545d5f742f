import { EventType, type AGUIEvent, type Message, type ToolMessage } from '@ag-ui/core';
import type { Observer } from 'rxjs';
import { withEdits } from '../../approvals/decision-view.js';
import { isModuleCall, isPending } from '../../approvals/decisions.js';
import { forSnapshot } from '../../blobs/run-snapshots.js';
import type { AguiSettings } from '../../config/options.js';
import { withRevisedInput } from '../../history/thread-tree.js';
import { continuedEvent, gapBefore } from '../../protocol/attempts.js';
import { resultEvent } from '../../protocol/call-status.js';
import { runFailure, safeError } from '../../protocol/errors.js';
import { largeLength } from '../../protocol/message-values.js';
import { ProgressLog } from '../../protocol/progress-log.js';
import { revised, type Revision } from '../../protocol/revisions.js';
import { errorEvent, startedEvent } from '../../protocol/run-events.js';
import { FRAME_BUDGET, messagesSnapshot } from '../../protocol/snapshot.js';
import { StateDocument } from '../../protocol/state-document.js';
import { stateSnapshot } from '../../protocol/state-snapshot.js';
import { isClosing, StreamRules, type ClosingEvent } from '../../protocol/stream-rules.js';
import { MISSING_RESULTS, placeResults } from '../../protocol/transcript.js';
import type { Position, RunOutput } from '../../sessions/stored.js';
import type { ActiveRun } from '../active/active-run.js';
import { abortedEvent, APPROVED_CALL_GRACE_MS } from '../command/run-control.js';
import type { AgentRunner } from './agent-runner.js';
import type { CheckpointTarget } from './checkpointer.js';
import type { Continuation } from './continuation.js';
import type { KeptOutput } from './durable-agent.js';
import { resumedCalls, type PlannedRun } from './planned-run.js';
import { titleOf } from './run-input.js';

/** How long interceptors get to pass on the closing event of an aborted run. */
const INTERCEPTOR_GRACE_MS = 500;

/** What a run's stream amounts to. */
export interface Recording extends Pick<RunOutput, 'messages' | 'progress' | 'aliases' | 'revisedInput'> {
  closing: ClosingEvent;
  /** The calls that wait for the frontend. */
  pendingToolCallIds: string[];
  stateJson: string;
  /** A call was answered in the agent's place, which its native items know nothing of. */
  repaired: boolean;
}

/**
 * The clients' side of a run, outside the interceptors. It makes a well-formed stream of whatever it is given,
 * publishes it, and folds it into messages and state. It holds back the closing event, which must follow the commit.
 */
export class RunRecorder implements Observer<AGUIEvent>, CheckpointTarget {
  readonly recording: Promise<Recording>;
  private readonly rules: StreamRules;
  private readonly progress = new ProgressLog(performance.now());
  private revisedInput?: RunOutput['revisedInput'];
  private graceTimer?: NodeJS.Timeout;
  /** The messages before the cut of the model's history, which only a snapshot needs. */
  private older?: Message[];
  /** While those are being read, the events that must follow the snapshot. */
  private behindSnapshot?: AGUIEvent[];
  /** The client resends so many files that it would soon pass the body's limit, so a snapshot swaps them for links. */
  private readonly onlyLinks: boolean;
  /** The events that it is given were published by an earlier attempt. */
  private isReplaying = false;
  private closed = false;
  private warned = false;

  constructor(
    private readonly planned: PlannedRun,
    private readonly run: ActiveRun,
    { limits, rawEvents }: AguiSettings,
    private readonly agent: AgentRunner,
    /** Reads the branch's messages up to a position. */
    private readonly readBefore: (from: Position) => Promise<Message[]>,
  ) {
    const { command, plan, tree, input } = planned;
    this.onlyLinks = largeLength(command.input.messages) > Math.min(FRAME_BUDGET, limits.bodyBytes / 4);
    let resolve: (recording: Recording) => void;
    this.recording = new Promise((done) => (resolve = done));
    const state = new StateDocument(planned.continued?.stateJson ?? input.stateJson, limits.stateBytes);
    const inputIds = new Set(input.messages.map(({ id }) => id));
    this.rules = new StreamRules({
      threadId: command.input.threadId,
      runId: command.input.runId,
      state,
      rawEvents,
      inheritedCalls: plan.inheritedCalls,
      maxIdLength: limits.idLength,
      isStoredId: (id) => inputIds.has(id) || tree.has(id),
      isFrontendTool: (name, id) => agent.tools.isFrontendTool(name) || plan.pendingToolCallIds.includes(id),
      emit: (event) => {
        this.progress.apply(event);
        if (!this.isReplaying) run.publish(event);
      },
      revise: (revision) => this.revise(revision),
      dropped: (type, problem) => this.warn(`${type}, ${problem}`),
      close: (closing, pendingToolCallIds) => {
        this.closed = true;
        clearTimeout(this.graceTimer);
        const { log, calls } = this.rules;
        const { revisedInput } = this;
        const { aliases, repaired } = calls;
        resolve({
          closing,
          pendingToolCallIds,
          messages: log.messages,
          progress: this.progress.entries,
          stateJson: state.json,
          aliases,
          repaired,
          revisedInput,
        });
      },
    });
  }

  get agentMessages(): Message[] {
    return this.rules.log.messages.filter((message) => !this.isModuleResult(message));
  }

  get aliases(): Record<string, string> | undefined {
    return this.rules.calls.aliases;
  }

  /** Opens the stream. Returns what earlier attempts have left, if there were any. */
  start(): KeptOutput | undefined {
    const { command, plan, control, continued } = this.planned;
    this.agent.durable?.checkpoints.connect(this.run, this);
    // The agent's side closes the stream when the run is aborted, but an interceptor may never pass that on.
    control.onAbort((cause) => {
      if (this.closed) return;
      const mayHoldResult = plan.interrupts.resumed.length > 0 && cause !== 'time_limit' && cause !== 'shutdown';
      const graceMs = mayHoldResult ? APPROVED_CALL_GRACE_MS : INTERCEPTOR_GRACE_MS;
      this.graceTimer = setTimeout(() => this.next(abortedEvent(command.input, cause)), graceMs);
    });
    if (!continued) this.open();
    return continued && this.reopen(continued);
  }

  private open(): void {
    const { command, plan, shownEdits } = this.planned;
    this.run.publish(startedEvent(command.input));
    for (const event of plan.resentEvents) this.run.publish(event);
    // The client holds these calls with the arguments that the model gave, and no event but a snapshot changes them.
    const touched = [...plan.interrupts.resumed.map(({ interrupt }) => interrupt), ...plan.resentEvents];
    const hasEdits = touched.some((each) => 'toolCallId' in each && shownEdits.has(each.toolCallId!));
    // The stock client appends what is new in a snapshot, so it gets what it missed before the messages that follow it.
    if (plan.needsSnapshot && this.planned.input.messages.length) this.sendSnapshot([]);
    if (hasEdits || plan.needsSnapshot || this.onlyLinks) this.sendSnapshot();
  }

  /** Takes up the kept events, ends what clients have open, and replaces their screen with what is kept. */
  private reopen(continued: Continuation): KeptOutput {
    const { attempt, checkpoint, kept, stateJson, lastEvent, ends, droppedReasoning, usage } = continued;
    const { run, rules } = this;
    const { threadId, runId } = this.planned.command.input;
    this.isReplaying = true;
    for (const event of kept) rules.push(event);
    this.isReplaying = false;
    rules.calls.restoreAliases(checkpoint.aliases);
    run.writer.usage.reported.push(...usage);

    run.writer.journal.continueAfter(lastEvent, gapBefore(attempt, lastEvent));
    run.publish(continuedEvent({ threadId, runId, attempt, after: lastEvent, ends: ends.length }));
    for (const event of ends) run.publish(event);
    run.publish(stateSnapshot(stateJson));
    const blanks = droppedReasoning.map((id): Message => ({ id, role: 'reasoning', content: '' }));
    const { messages } = rules.log;
    this.sendSnapshot([...this.planned.input.messages, ...messages, ...blanks]);
    void run.writer.flush();
    return { open: rules.calls.unanswered, results: messages.filter((each) => this.isModuleResult(each)) };
  }

  private isModuleResult(message: Message): message is ToolMessage {
    if (message.role !== 'tool') return false;
    return resumedCalls(this.planned.plan).some(
      ({ entry, call }) => call.id === message.toolCallId && isModuleCall(entry),
    );
  }

  next(event: AGUIEvent): void {
    if (this.behindSnapshot) return void this.behindSnapshot.push(event);
    if (this.agent.durable?.checkpoints.takesMark(event)) return;
    try {
      if (this.planned.continued && isClosing(event)) this.restoreCalls();
      this.rules.push(this.agent.hasStarted || !isClosing(event) ? event : this.closeWithoutAgent(event));
    } catch (error) {
      this.error(error);
    }
  }

  /** For an error that did not come from the agent: an interceptor's, or an event that cannot be stored. */
  error(error: unknown): void {
    if (this.closed) return;
    this.run.log.error('The run failed', error);
    this.planned.control.thrown ??= error;
    this.next(errorEvent(safeError(error) ?? runFailure('agent_error')));
  }

  complete(): void {
    const { threadId, runId } = this.planned.command.input;
    if (!this.closed) this.next({ type: EventType.RUN_FINISHED, threadId, runId });
  }

  /** An interceptor can end the stream before the agent's side has shown again the calls that have run. */
  private restoreCalls(): void {
    const { calls } = this.rules;
    for (const { toolCallId, shown = [] } of this.agent.durable!.ledger.calls)
      if (!calls.find(toolCallId)) for (const event of shown) this.rules.push(event);
    if (this.agent.hasStarted) return;
    const isHeld = (id: string): boolean =>
      this.planned.plan.interrupts.held.some(({ interrupt }) => interrupt.toolCallId === id);
    for (const call of calls.unanswered)
      if (!isHeld(call.id) && !this.planned.plan.pendingToolCallIds.includes(call.id)) calls.answer(call, 'unknown');
  }

  /** When an interceptor answers alone, the calls that were decided have not run, and the other interrupts still wait. */
  private closeWithoutAgent(event: ClosingEvent): ClosingEvent {
    const { plan } = this.planned;
    for (const { call } of resumedCalls(plan))
      this.rules.push(resultEvent(call.sourceId, MISSING_RESULTS.not_run, undefined, 'not_run'));
    const interrupts = plan.interrupts.held.filter(isPending).map(({ interrupt }) => interrupt);
    const succeeded = event.type === EventType.RUN_FINISHED && (event.outcome?.type ?? 'success') === 'success';
    return succeeded && interrupts.length ? { ...event, outcome: { type: 'interrupt', interrupts } } : event;
  }

  /** Brings the stored input, the journal and the live screen into line with what the framework kept. */
  private revise(revision: Revision): void {
    if (revision.of === 'input' && !this.reviseInput(revision)) return;
    this.run.scrub(revision);
    this.progress.dropValues();
    this.sendSnapshot();
  }

  /** False if the thread has no such user message. A title that was made of the message changes with it. */
  private reviseInput(revision: Revision & { of: 'input' }): boolean {
    const { input, tree } = this.planned;
    let before = input.newMessages;
    if (!input.revise(revision)) {
      const earlier = tree.message(revision.messageId);
      if (earlier?.message.role !== 'user') return false;
      this.revisedInput = { ...this.revisedInput, [revision.messageId]: revision.content };
      before = earlier.run.input.messages;
    }
    const from = titleOf(before);
    const title = from === undefined ? undefined : { from, to: titleOf(revised(before, revision)) };
    this.run.writer.reviseInput(input.toStored(), title);
    return true;
  }

  private sendSnapshot(added: Message[] = [...this.planned.input.messages, ...this.rules.log.messages]): void {
    const { storedBranch, blobs, scope, command, shownEdits } = this.planned;
    const before = storedBranch[0]?.run.parent;
    if (before && !this.older) return void this.readOlder(before, added);
    const stored = withRevisedInput(storedBranch, this.revisedInput).flatMap((each) => each.messages);
    const messages = [...(this.older ?? []), ...stored, ...added];
    const shown = forSnapshot(withEdits(placeResults(messages), shownEdits), blobs, this.onlyLinks);
    // A copy, since the log goes on writing to the messages that are still open.
    this.run.publish(structuredClone(messagesSnapshot(shown, scope.basePath, command.key.threadId)));
  }

  private async readOlder(before: Position, added: Message[]): Promise<void> {
    const waiting: AGUIEvent[] = (this.behindSnapshot = []);
    try {
      this.older = await this.readBefore(before);
      this.sendSnapshot(added);
    } catch (error) {
      this.run.log.error('A snapshot was left out, so the screen is behind until a reload', error);
    }
    this.behindSnapshot = undefined;
    for (const event of waiting) this.next(event);
  }

  private warn(problem: string): void {
    if (!this.warned) this.run.log.warn(`Dropped an event that is not valid: ${JSON.stringify(problem.slice(0, 200))}`);
    this.warned = true;
  }
}
