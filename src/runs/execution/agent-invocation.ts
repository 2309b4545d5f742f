import type { Message, ToolMessage } from '@ag-ui/core';
import { ToolFailure } from '../../adapter/errors.js';
import { stringifyItems } from '../../adapter/native-items.js';
import { providerError } from '../../adapter/provider-errors.js';
import { editsOf, withEditNote } from '../../approvals/decision-view.js';
import type { InterruptCollector } from '../../approvals/interrupt-collector.js';
import type { AdapterContext, AdapterTool, FrameworkCall, HistoryEntry } from '../../interfaces/adapter.js';
import type { ThreadRecords } from '../../interfaces/records.js';
import type { AguiRun } from '../../interfaces/run.js';
import { safeError } from '../../protocol/errors.js';
import { jsonCopy } from '../../protocol/json.js';
import { openCalls } from '../../protocol/transcript.js';
import { nonEmpty } from '../../sessions/stored.js';
import { toolResultText } from '../../tools/tool-result.js';
import type { CallResult, ToolRunner } from '../../tools/tool-runner.js';
import { modelHistory, stateColumn, type NativeOutput } from '../planning/history.js';
import { CallLog } from './call-log.js';
import type { DurableAgent } from './durable-agent.js';
import type { ModelHistory } from './model-history.js';
import type { PlannedRun } from './planned-run.js';
import { readOutput, type Sink } from './read-output.js';
import { summariserOf } from './summariser.js';
import type { UsageMeter } from './usage-meter.js';

/** Calls the agent, through its adapter if it has one, and is the context that the adapter gets. */
export class AgentInvocation implements AdapterContext {
  calls = new CallLog();
  readonly checkpoint?: AdapterContext['checkpoint'];
  readonly abortListeners: (() => void)[] = [];
  private items?: unknown[];
  private created?: Promise<unknown>;
  private builtTools?: AdapterTool[];
  private builtHistory?: { version: string; entries: HistoryEntry[] };
  /** The calls and results that the agent was started again behind. */
  private restarts: Message[] = [];

  constructor(
    readonly run: AguiRun,
    readonly records: ThreadRecords,
    private readonly planned: PlannedRun,
    private readonly modelHistory: ModelHistory,
    /** The results that this run has given to the calls that it inherited. */
    private readonly results: readonly ToolMessage[],
    private readonly runner: ToolRunner,
    private readonly interrupts: InterruptCollector,
    readonly meter: UsageMeter,
    private readonly durable: DurableAgent | undefined,
  ) {
    this.checkpoint = durable && ((options = {}) => durable.checkpoint(options));
  }

  get options(): unknown {
    return this.planned.scope.agent.options;
  }

  get clientContext(): boolean {
    return this.planned.scope.agent.clientContext;
  }

  get history(): HistoryEntry[] {
    const { modelHistory: shown, results, restarts } = this;
    const version = `${shown.version} ${results.length} ${restarts.length}`;
    if (this.builtHistory?.version === version) return this.builtHistory.entries;
    const { agent } = this.planned.scope;
    const reader = { agent: agent.name, framework: agent.adapter?.framework, capabilities: agent.capabilities };
    const entries = shown.earlier.length
      ? modelHistory(shown.notedSegments, this.added([]), reader, [
          ...shown.earlier,
          { agent: agent.name, messages: restarts },
        ])
      : modelHistory(shown.notedSegments, this.added(restarts), reader);
    if (shown.summary) entries.unshift({ messages: [shown.summary], isSummary: true });
    this.builtHistory = { version, entries };
    return entries;
  }

  get lastItem(): unknown {
    const { earlier, lastItems } = this.modelHistory;
    return (earlier.findLast(({ items }) => items)?.items ?? lastItems)?.at(-1);
  }

  get tools(): AdapterTool[] {
    return (this.builtTools ??= this.runner.forAdapter());
  }

  /** The run's native column. */
  get native(): string | undefined {
    if (!this.items) return undefined;
    // After a new start, the items lack the calls before it.
    if (this.restarts.length) return this.planned.scope.agent.adapter?.keepsState ? stateColumn(this.items) : undefined;
    const native: NativeOutput = {
      results: this.results.length ? this.resultsForModel() : undefined,
      before: nonEmpty(
        this.modelHistory.earlier.map(({ messages, items }) => ({ ids: messages.map(({ id }) => id), items })),
      ),
      items: this.items,
    };
    return stringifyItems(native);
  }

  readonly keep: AdapterContext['keep'] = (items) => void (this.items = items);

  readonly withholdInput: AdapterContext['withholdInput'] = (messageId) => this.modelHistory.withhold(messageId);

  readonly maskResult: AdapterContext['maskResult'] = (text, masked) => this.modelHistory.mask(text, masked);

  readonly addUsage: AdapterContext['addUsage'] = (usage) => this.meter.add(usage);

  readonly beforeModelCall: AdapterContext['beforeModelCall'] = (request) => this.meter.begin(request);

  readonly describeToolError: AdapterContext['describeToolError'] = (error) => this.runner.describeError(error);

  readonly beforeAbort: AdapterContext['beforeAbort'] = (listener) => void this.abortListeners.push(listener);

  readonly noteUnchecked: AdapterContext['noteUnchecked'] = (list) =>
    void this.durable?.checkpoints.uncheckedLists.push(list);

  readonly requestApproval: AdapterContext['requestApproval'] = ({ toolCallId, message, ...call }) => {
    const { toolName, args, parameters, data } = jsonCopy(call);
    const continuation = { kind: 'framework-tool', toolName, args, parameters, data } as const;
    this.interrupts.approval(toolCallId, continuation, { message, parameters });
    void this.durable?.checkpoints.save();
  };

  /** Fits the history to its budget, and streams the agent. If the provider refuses the history, tries with less. */
  async stream(sink: Sink): Promise<void> {
    const { modelHistory: shown } = this;
    // The history has the calls that were settled for an earlier attempt.
    if (this.planned.continued)
      this.calls = new CallLog(new Set(openCalls(shown.earlier.flatMap(({ messages }) => messages)).keys()));
    const summarise = summariserOf(this.planned, this);
    const fitting = shown.fitBudget(summarise);
    if (fitting) await fitting;
    while (!sink.closed) {
      try {
        return await this.streamOnce(sink);
      } catch (error) {
        this.meter.endOpenCalls();
        const { code, metadata } = (!sink.closed && safeError(error)) || {};
        // No other history helps with a bad key or an empty account.
        if ((code !== 'context_overflow' && code !== 'provider_refused') || metadata?.reason === 'account') throw error;
        const calls = this.calls.messages;
        const canRetry = await this.canRestart();
        if (code === 'provider_refused') {
          if (!canRetry || calls.length || !shown.makePlain()) throw error;
        } else {
          const isCut = await shown.shrink(
            this.added([...shown.earlier.flatMap(({ messages }) => messages), ...calls]),
            canRetry,
            summarise,
          );
          if (!isCut || !canRetry) throw error;
        }
        this.restarts = calls;
        await this.durable?.checkpoints.startBehind();
      }
    }
  }

  /** Runs one of the framework's own tools, after its approval. */
  async runApproved(call: FrameworkCall): Promise<CallResult> {
    try {
      const value = await this.planned.scope.agent.adapter!.runApproved!(await this.create(), jsonCopy(call), this);
      return { status: 'done', content: toolResultText(value) };
    } catch (error) {
      const content = error instanceof ToolFailure ? error.message : this.runner.describeError(error, call.toolName);
      return { status: 'failed', content };
    }
  }

  private async streamOnce(sink: Sink): Promise<void> {
    const { agent, caller } = this.planned.scope;
    if (!agent.adapter) return readOutput(await (await agent.locate(caller.request)).run!(this.run, this), sink);
    const created = await this.create();
    try {
      if (!sink.closed) await readOutput(agent.adapter.stream(created, this), sink);
    } catch (error) {
      throw providerError(error) ?? error;
    }
  }

  /** A new start must repeat nothing: no answer, no call, no text, and none of the agent's own work. */
  private async canRestart(): Promise<boolean> {
    const { adapter } = this.planned.scope.agent;
    if (!adapter || this.run.resume.length || this.interrupts.raised.length || !this.calls.isAtRest) return false;
    return adapter.restartable?.(await this.create(), this) ?? this.calls.messages.length === 0;
  }

  /** What the run has put behind the stored history. */
  private added(calls: Message[]): Message[] {
    const { plan, input } = this.planned;
    return [...plan.syntheticResults, ...this.resultsForModel(), ...input.newMessages, ...calls];
  }

  private resultsForModel(): ToolMessage[] {
    const { tree, plan } = this.planned;
    // An edit that needed other approvers was made at an earlier interrupt of its call.
    const edits = editsOf([...tree.interrupts, ...plan.interrupts.resumed]);
    return this.results.map((result) => withEditNote(result, edits));
  }

  private create(): Promise<unknown> {
    const { agent, caller } = this.planned.scope;
    return (this.created ??= Promise.resolve(agent.locate(caller.request)).then((instance) =>
      instance.create!(this.run),
    ));
  }
}
