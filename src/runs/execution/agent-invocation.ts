import { randomUUID } from 'node:crypto';
import type { TokenUsage, ToolMessage } from '@ag-ui/core';
import type { AdapterContext, AdapterTool, HistoryEntry } from '../../interfaces/adapter.js';
import type { AguiRun } from '../../interfaces/run.js';
import type { InheritedCall } from '../../protocol/call-rules.js';
import { cleanUsage } from '../../protocol/clean-event.js';
import { isRecord, jsonCopy } from '../../protocol/json.js';
import type { ThreadRecords } from '../../interfaces/records.js';
import type { StoredInterrupt } from '../../sessions/stored.js';
import { answersOf, type Pauses } from '../../tools/pauses.js';
import { isApproved, refusedText, toolResultText, type Approval } from '../../tools/tool-result.js';
import type { ToolRunner } from '../../tools/tool-runner.js';
import { isApproval } from '../planning/check-answers.js';
import { modelHistory, type NativeOutput } from '../planning/history.js';
import { drain, type Sink } from './drain.js';
import type { RunInternals } from './run-handle.js';

/** Calls the agent, through its adapter if it has one, and is the context that the adapter gets. */
export class AgentInvocation implements AdapterContext {
  readonly usage: TokenUsage[] = [];
  private readonly results: ToolMessage[] = [];
  private items?: unknown[];
  private created?: Promise<unknown>;
  private built: { history?: HistoryEntry[]; tools?: AdapterTool[] } = {};

  constructor(
    readonly run: AguiRun,
    readonly records: ThreadRecords,
    private readonly internals: RunInternals,
    private readonly runner: ToolRunner,
    private readonly pauses: Pauses,
  ) {}

  get options(): unknown {
    return this.internals.request.agent.options;
  }

  get clientContext(): boolean {
    return this.internals.request.agent.clientContext;
  }

  get history(): HistoryEntry[] {
    const { plan, newMessages, request } = this.internals;
    const added = [...plan.supplied, ...this.results, ...newMessages];
    const reader = { agent: request.agent.name, framework: request.agent.adapter?.framework };
    return (this.built.history ??= modelHistory(plan.branch, added, reader));
  }

  get tools(): AdapterTool[] {
    return (this.built.tools ??= this.runner.forAdapter());
  }

  /** The run's native column. */
  get native(): string | undefined {
    const native: Partial<NativeOutput> = {
      results: this.results.length ? this.results : undefined,
      items: this.items,
    };
    return this.items && JSON.stringify(native);
  }

  readonly keep: AdapterContext['keep'] = (items) => void (this.items = items);

  readonly addUsage: AdapterContext['addUsage'] = (usage) => {
    if (isRecord(usage)) this.usage.push(cleanUsage(usage));
  };

  readonly describeToolError: AdapterContext['describeToolError'] = (error) => this.runner.describeError(error);

  readonly requestApproval: AdapterContext['requestApproval'] = ({ toolCallId, message, ...call }) => {
    const { toolName, args, parameters, data } = jsonCopy(call);
    this.pauses.approval(
      toolCallId,
      { kind: 'framework-tool', toolName, args, parameters, data },
      { message, parameters },
    );
  };

  async stream(sink: Sink): Promise<void> {
    const { agent, caller } = this.internals.request;
    if (!agent.adapter) return drain(await (await agent.locate(caller.request)).run!(this.run, this), sink);
    const created = await this.create();
    if (!sink.ended) await drain(agent.adapter.stream(created, this), sink);
  }

  /** Acts on the answer to a held call. Returns its result, or nothing if the call has paused again. */
  async settle(entry: StoredInterrupt, call: InheritedCall): Promise<string | undefined> {
    const editedArgs =
      isApproval(entry) && isApproved(entry.answer) ? (entry.answer!.payload as Approval).editedArgs : undefined;
    const content = await this.resultOf(entry, call.sourceId, editedArgs);
    if (content === undefined) return undefined;

    const result: ToolMessage = {
      id: randomUUID(),
      role: 'tool',
      toolCallId: call.id,
      content,
      subagentRunId: call.owner,
    };
    this.internals.settled.push(result);
    // The history still shows the call as the model made it.
    const note = editedArgs ? `The user changed the arguments to ${JSON.stringify(editedArgs)}. Result: ` : '';
    this.results.push({ ...result, content: note + content });
    this.built.history = undefined;
    return content;
  }

  private async resultOf(entry: StoredInterrupt, toolCallId: string, editedArgs: unknown): Promise<string | undefined> {
    const { continuation: call, answer } = entry;
    if (isApproval(entry) && !isApproved(answer)) return refusedText(answer!);
    if (call.kind === 'tool') {
      const clearance = call.asked ? { answers: answersOf(entry) } : { approved: true };
      const outcome = await this.runner.execute(call.toolName, editedArgs ?? call.args, toolCallId, clearance);
      return outcome.status === 'deferred' ? undefined : outcome.content;
    }
    if (call.kind !== 'framework-tool') return undefined;
    try {
      const approved = jsonCopy({
        toolCallId,
        toolName: call.toolName,
        args: editedArgs ?? call.args,
        data: call.data,
      });
      return toolResultText(
        await this.internals.request.agent.adapter!.runApproved!(await this.create(), approved, this),
      );
    } catch (error) {
      return this.runner.describeError(error, call.toolName);
    }
  }

  private create(): Promise<unknown> {
    const { agent, caller } = this.internals.request;
    return (this.created ??= Promise.resolve(agent.locate(caller.request)).then((instance) =>
      instance.create!(this.run),
    ));
  }
}
