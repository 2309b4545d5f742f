import type { AgentCapabilities, AGUIEvent } from '@ag-ui/core';
import type { Observable } from 'rxjs';
import { importPeer } from '../config/import-peer.js';
import type { AdapterContext, AguiAdapter, FrameworkCall } from '../interfaces/adapter.js';
import type { AguiRun } from '../interfaces/run.js';
import { AgentWriter } from './agent-writer.js';
import { finishedEvent } from './events.js';
import { pushEvents } from './model-step.js';

/** What a run leaves: its native items, and the agent's final value if that is more than its text. */
export interface RunResult<TItem> {
  items?: TItem[];
  result?: unknown;
}

/** The part of an adapter that imports its framework. */
export interface FrameworkRuntime<TAgent, TItem, TOptions> {
  /** `memory` is empty at first. What `run` notes in it is still there if the module starts the run again. */
  run(
    agent: TAgent,
    context: AdapterContext<TItem, TOptions>,
    writer: AgentWriter,
    memory: object,
  ): Promise<RunResult<TItem>>;
  /** Needed if `run` calls `context.requestApproval`. The module sends the result. */
  runApproved?(
    agent: TAgent,
    call: FrameworkCall,
    context: AdapterContext<TItem, TOptions>,
    writer: AgentWriter,
  ): Promise<unknown>;
}

/** An adapter that loads its framework on first use, gives each run a writer, and ends the run. */
export abstract class FrameworkAdapter<TAgent, TItem, TOptions> implements AguiAdapter<TAgent, TItem, TOptions> {
  abstract readonly framework: string;
  abstract readonly capabilities: AgentCapabilities;
  /** The optional packages that `load` needs, for the install command in the error. */
  protected abstract readonly packages: string[];
  protected abstract readonly load: () => Promise<FrameworkRuntime<TAgent, TItem, TOptions>>;
  private readonly failedStarts = new WeakMap<AguiRun, { restartable: boolean; memory: object }>();
  private runtime?: Promise<FrameworkRuntime<TAgent, TItem, TOptions>>;

  prepare(): Promise<FrameworkRuntime<TAgent, TItem, TOptions>> {
    return (this.runtime ??= importPeer(this.packages, this.load));
  }

  stream(agent: TAgent, context: AdapterContext<TItem, TOptions>): Observable<AGUIEvent> {
    return pushEvents(async (emit) => {
      const writer = new AgentWriter(context, emit);
      const memory = this.failedStarts.get(context.run)?.memory ?? {};
      try {
        const { items, result } = await (await this.prepare()).run(agent, context, writer, memory);
        if (context.run.signal.aborted) return;
        writer.finish();
        if (items) context.keep(items);
        emit(finishedEvent(context.run, writer.interrupts, result));
      } catch (error) {
        this.failedStarts.set(context.run, { restartable: writer.restartable, memory });
        writer.fail();
        throw error;
      }
    });
  }

  restartable(_agent: TAgent, context: AdapterContext<TItem, TOptions>): boolean {
    return this.failedStarts.get(context.run)?.restartable ?? true;
  }

  async runApproved(agent: TAgent, call: FrameworkCall, context: AdapterContext<TItem, TOptions>): Promise<unknown> {
    const runtime = await this.prepare();
    if (!runtime.runApproved) throw new Error(`The ${this.framework} adapter has no runApproved.`);
    const writer = new AgentWriter(context, (event) => context.run.emit(event));
    writer.continueCall(call.toolCallId, call.toolName);
    return runtime.runApproved(agent, call, context, writer);
  }
}

/** The capabilities of a full agent framework. Each group in `differences` is merged into the default one. */
export function frameworkCapabilities(differences: AgentCapabilities = {}): AgentCapabilities {
  const defaults: Record<string, object> = {
    transport: { streaming: true },
    tools: { supported: true, parallelCalls: true, clientProvided: true },
    reasoning: { supported: true, streaming: true, encrypted: true },
    multiAgent: { supported: true, delegation: true, handoffs: true },
    multimodal: { input: { image: true, pdf: true, file: true, audio: false, video: false } },
    humanInTheLoop: { supported: true, approvals: true, interrupts: true, approveWithEdits: true },
    custom: {
      streamedArguments: true,
      usage: true,
      textFiles: true,
      callStatuses: true,
      nativeApprovals: true,
      nestedApprovals: true,
      nativeEdits: true,
      nestedEdits: true,
    },
  };
  for (const [group, values] of Object.entries(differences)) defaults[group] = { ...defaults[group], ...values };
  return defaults;
}
