import type { TokenUsage, ToolMessage } from '@ag-ui/core';
import { stringifyItems } from '../../adapter/native-items.js';
import { providerError } from '../../adapter/provider-errors.js';
import { editsOf, withEditNote } from '../../approvals/decision-view.js';
import type { InterruptCollector } from '../../approvals/interrupt-collector.js';
import type { AdapterContext, AdapterTool, FrameworkCall, HistoryEntry } from '../../interfaces/adapter.js';
import type { ThreadRecords } from '../../interfaces/records.js';
import type { AguiRun } from '../../interfaces/run.js';
import { cleanUsage } from '../../protocol/clean-event.js';
import { isRecord, jsonCopy } from '../../protocol/json.js';
import { toolResultText } from '../../tools/tool-result.js';
import type { CallResult, ToolRunner } from '../../tools/tool-runner.js';
import { modelHistory, type NativeOutput } from '../planning/history.js';
import { branchForModel } from '../planning/model-branch.js';
import type { PlannedRun } from './planned-run.js';
import { readOutput, type Sink } from './read-output.js';

/** Calls the agent, through its adapter if it has one, and is the context that the adapter gets. */
export class AgentInvocation implements AdapterContext {
  readonly usage: TokenUsage[] = [];
  private items?: unknown[];
  private created?: Promise<unknown>;
  private builtTools?: AdapterTool[];
  private builtHistory?: { results: number; entries: HistoryEntry[] };

  constructor(
    readonly run: AguiRun,
    readonly records: ThreadRecords,
    private readonly planned: PlannedRun,
    /** The results that this run has given to the calls that it inherited. */
    private readonly results: readonly ToolMessage[],
    private readonly runner: ToolRunner,
    private readonly interrupts: InterruptCollector,
  ) {}

  get options(): unknown {
    return this.planned.scope.agent.options;
  }

  get clientContext(): boolean {
    return this.planned.scope.agent.clientContext;
  }

  get history(): HistoryEntry[] {
    if (this.builtHistory?.results === this.results.length) return this.builtHistory.entries;
    const { plan, input, tree, scope } = this.planned;
    const added = [...plan.syntheticResults, ...this.resultsForModel(), ...input.newMessages];
    const reader = {
      agent: scope.agent.name,
      framework: scope.agent.adapter?.framework,
      capabilities: scope.agent.capabilities,
    };
    const entries = modelHistory(branchForModel(plan.branch, editsOf(tree.interrupts)), added, reader);
    this.builtHistory = { results: this.results.length, entries };
    return entries;
  }

  get tools(): AdapterTool[] {
    return (this.builtTools ??= this.runner.forAdapter());
  }

  /** The run's native column. */
  get native(): string | undefined {
    if (!this.items) return undefined;
    const native: NativeOutput = {
      results: this.results.length ? this.resultsForModel() : undefined,
      items: this.items,
    };
    return stringifyItems(native);
  }

  readonly keep: AdapterContext['keep'] = (items) => void (this.items = items);

  readonly addUsage: AdapterContext['addUsage'] = (usage) => {
    if (isRecord(usage)) this.usage.push(cleanUsage(usage));
  };

  readonly describeToolError: AdapterContext['describeToolError'] = (error) => this.runner.describeError(error);

  readonly requestApproval: AdapterContext['requestApproval'] = ({ toolCallId, message, ...call }) => {
    const { toolName, args, parameters, data } = jsonCopy(call);
    const continuation = { kind: 'framework-tool', toolName, args, parameters, data } as const;
    this.interrupts.approval(toolCallId, continuation, { message, parameters });
  };

  async stream(sink: Sink): Promise<void> {
    const { agent, caller } = this.planned.scope;
    if (!agent.adapter) return readOutput(await (await agent.locate(caller.request)).run!(this.run, this), sink);
    const created = await this.create();
    try {
      if (!sink.closed) await readOutput(agent.adapter.stream(created, this), sink);
    } catch (error) {
      throw providerError(error) ?? error;
    }
  }

  /** Runs one of the framework's own tools, after its approval. */
  async runApproved(call: FrameworkCall): Promise<CallResult> {
    try {
      const value = await this.planned.scope.agent.adapter!.runApproved!(await this.create(), jsonCopy(call), this);
      return { status: 'done', content: toolResultText(value) };
    } catch (error) {
      return { status: 'failed', content: this.runner.describeError(error, call.toolName) };
    }
  }

  private resultsForModel(): ToolMessage[] {
    const edits = editsOf(this.planned.plan.interrupts.resumed);
    return this.results.map((result) => withEditNote(result, edits));
  }

  private create(): Promise<unknown> {
    const { agent, caller } = this.planned.scope;
    return (this.created ??= Promise.resolve(agent.locate(caller.request)).then((instance) =>
      instance.create!(this.run),
    ));
  }
}
