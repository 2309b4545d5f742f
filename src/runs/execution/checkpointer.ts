import { EventType, type AGUIEvent, type Message } from '@ag-ui/core';
import { stringifyItems } from '../../adapter/native-items.js';
import type { CheckpointOptions } from '../../interfaces/adapter.js';
import { runFailure } from '../../protocol/errors.js';
import type { Checkpoint, CheckpointedStretch } from '../../sessions/durable.js';
import { CallLedger, type LedgerHost } from '../../tools/call-ledger.js';
import type { ActiveRun } from '../active/active-run.js';
import { firstCheckpoint } from './continuation.js';
import { resumedCalls, type PlannedRun } from './planned-run.js';
import type { SharedState } from './shared-state.js';

// A custom event, so that it keeps its place in the stream through any interceptor. It goes no further than that.
const MARK = 'nestjs-agui.checkpoint';
/** How long an interceptor may hold a mark back. */
const MARK_WAIT_MS = 60_000;

/** The agent's side of the run. */
export interface CheckpointSource {
  /** Passes an event to the interceptors. */
  send(event: AGUIEvent): void;
  isModuleTool(name: string): boolean;
  notes(): Pick<Checkpoint, 'raised' | 'withheld' | 'masks'>;
}

/** The clients' side of the run. */
export interface CheckpointTarget {
  /** The run's messages so far, without the results of the calls that it inherited. */
  readonly agentMessages: Message[];
  readonly aliases: Record<string, string> | undefined;
}

/**
 * Stores how far a durable run has come, and hands the run over there if its replica is shutting down. A checkpoint is a
 * place in the journal, so it travels through the interceptors behind the events that it covers.
 */
export class Checkpointer implements LedgerHost {
  readonly ledger: CallLedger;
  /** Each gives the ids of messages whose text a guardrail has yet to check. */
  readonly uncheckedLists: (() => string[])[] = [];
  leaving: Promise<void> | undefined;
  private stored: Checkpoint;
  /** What came before this attempt's agent started. */
  private before: CheckpointedStretch[] = [];
  /** The calls that have no result, with the names of their tools. */
  private readonly open = new Map<string, string>();
  /** The calls whose results count as progress, since the step that made them is behind a checkpoint. */
  private readonly awaited = new Set<string>();
  private readonly marks = new Map<number, () => void>();
  private sentMarks = 0;
  private pendingSave?: Promise<void>;
  private run!: ActiveRun;
  private target!: CheckpointTarget;

  constructor(
    private readonly planned: PlannedRun,
    private readonly state: SharedState,
    private readonly source: CheckpointSource,
  ) {
    const { continued, plan, scope } = planned;
    this.stored = continued?.checkpoint ?? firstCheckpoint(1 + plan.resentEvents.length, !scope.agent.adapter);
    this.ledger = new CallLedger([...this.stored.calls], state, this);
    if (!continued) for (const { call } of resumedCalls(plan)) this.expect(call.sourceId, call.name);
  }

  /** Whether the agent makes its calls after the checkpoint again by itself. */
  get repeats(): boolean {
    return this.stored.repeats;
  }

  connect(run: ActiveRun, target: CheckpointTarget): void {
    this.run = run;
    this.target = target;
  }

  /** Notes a call that was made before this attempt, and that it will answer. */
  expect(toolCallId: string, name: string): void {
    this.open.set(toolCallId, name);
    this.awaited.add(toolCallId);
  }

  /** Follows the agent's events, each after it was sent on. */
  observe(event: AGUIEvent): void {
    if (event.type === EventType.TOOL_CALL_START) this.open.set(event.toolCallId, event.toolCallName);
    if (event.type !== EventType.TOOL_CALL_RESULT) return;
    this.open.delete(event.toolCallId);
    // An adapter may close a call of an earlier attempt by itself, as when its subagent is lost.
    if (this.ledger.earlier.some(({ toolCallId }) => toolCallId === event.toolCallId))
      this.ledger.noteAnswered(event.toolCallId);
    if (this.awaited.delete(event.toolCallId) && !this.repeats) void this.advance({}).catch(() => undefined);
  }

  /** Resolves once the agent may go on. Rejects if the run has ended here, or has moved to another replica. */
  async checkpoint({ items, repeats, inFlight }: CheckpointOptions): Promise<void> {
    if (this.leaving) return this.assertGoesOn();
    for (const toolCallId of this.open.keys()) this.awaited.add(toolCallId);
    const startsTools = !repeats && this.open.size > 0;
    // The first of the module's tools stores the checkpoint together with its own start.
    const isDeferred = startsTools && [...this.open.values()].every((name) => this.source.isModuleTool(name));
    const packed = items && this.planned.blobs.pack(stringifyItems(items));
    await this.advance({ repeats, isDeferred, inFlight, items: packed });
    await this.assertGoesOn();
  }

  /** An adapter may act on an answer at once, so a later attempt must know that it was given them. */
  async useAnswers(): Promise<void> {
    this.stored = { ...this.stored, usedAnswers: true };
    await this.save();
  }

  /** For an agent that starts behind what the run has said: returns that, in stretches that later items leave alone. */
  async startBehind(): Promise<{ messages: Message[]; items?: string }[]> {
    const { messages } = await this.mark();
    const { stretches } = this.stored;
    this.before = [...stretches, { ids: idsBeside(stretches, messages) }];
    return this.before.flatMap(({ ids, items }) => {
      const own = new Set(ids);
      return ids.length || items ? { messages: messages.filter(({ id }) => own.has(id)), items } : [];
    });
  }

  /** Takes an event as it leaves the interceptors. True if it is a mark. */
  takesMark(event: AGUIEvent): boolean {
    if (event?.type !== EventType.CUSTOM || event.name !== MARK) return false;
    this.marks.get(event.value as number)?.();
    return true;
  }

  private async advance(options: {
    repeats?: boolean;
    isDeferred?: boolean;
    inFlight?: string[];
    items?: Promise<string> | string;
  }): Promise<void> {
    const { repeats = false, isDeferred, inFlight } = options;
    const reported = this.ledger.reported(this.open);
    const moduleCalls = [...this.open].flatMap(([id, name]) => (this.source.isModuleTool(name) ? id : []));
    const unchecked = this.uncheckedLists.flatMap((list) => list());
    // The journal has the state as clients see it, which interceptors may have changed.
    const state = this.planned.interceptors.length ? this.state.json : undefined;
    const isAtRest = !inFlight && this.ledger.isIdle && (repeats || !this.open.size);
    const leaves = this.run.shouldLeave && isAtRest && !this.leaving;
    if (leaves) this.leaving = this.aborted();

    const [{ event, messages }, items] = await Promise.all([this.mark(), options.items]);
    const isNewest = event >= this.stored.event;
    this.stored = {
      ...this.stored,
      ...(isNewest && { event, repeats, moduleCalls, unchecked, state }),
      ...(items !== undefined && { stretches: [...this.before, { ids: idsBeside(this.before, messages), items }] }),
    };
    this.ledger.forget(reported.filter(({ toolCallId }) => !inFlight?.includes(toolCallId)));
    for (const { toolCallId } of reported) this.ledger.noteAnswered(toolCallId);
    if (!isDeferred) await this.save();
    if (leaves) this.run.handOver();
  }

  /** Resolves to where the journal stands once the events so far have reached it. Rejects if the run is aborted first. */
  private mark(): Promise<{ event: number; messages: Message[] }> {
    const { control } = this.planned;
    const number = ++this.sentMarks;
    return new Promise((resolve, reject) => {
      // Going on without the mark would forget calls that the journal may lack.
      const giveUp = (): void => {
        if (control.ended) return;
        this.run.log.error('The run failed', new Error(`An interceptor did not pass on the custom event ${MARK}.`));
        control.abort(runFailure('agent_error'));
      };
      const timer = setTimeout(giveUp, MARK_WAIT_MS).unref();
      const stopListening = control.onAbort(() => {
        clearTimeout(timer);
        reject(new DOMException('The run has ended.', 'AbortError'));
      });
      this.marks.set(number, () => {
        clearTimeout(timer);
        stopListening();
        this.marks.delete(number);
        const messages = this.target.agentMessages;
        this.run.largeValues.afterHeld(() => resolve({ event: this.run.writer.journal.lastEvent, messages }));
      });
      this.source.send({ type: EventType.CUSTOM, name: MARK, value: number });
    });
  }

  /** Saves that are asked for while one waits its turn share it. */
  save(): Promise<void> {
    const { writer, keeper } = this.run;
    const read = (): Checkpoint => {
      this.pendingSave = undefined;
      return { ...this.stored, ...this.source.notes(), calls: this.ledger.calls, aliases: this.target.aliases };
    };
    // Without the lease, another replica may have the run by now, so no tool may start before the abort.
    return (this.pendingSave ??= writer.checkpoint(read).then(() => (keeper.lost ? this.aborted() : undefined)));
  }

  private aborted(): Promise<void> {
    return new Promise((resolve) => this.planned.control.onAbort(() => resolve()));
  }

  private async assertGoesOn(): Promise<void> {
    if (this.leaving) await this.leaving;
    this.planned.control.signal.throwIfAborted();
  }
}

function idsBeside(stretches: CheckpointedStretch[], messages: Message[]): string[] {
  const taken = new Set(stretches.flatMap(({ ids }) => ids));
  return messages.flatMap(({ id }) => (taken.has(id) ? [] : id));
}
