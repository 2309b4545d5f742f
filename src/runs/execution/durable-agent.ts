import type { AGUIEvent, ToolMessage } from '@ag-ui/core';
import { parseItems } from '../../adapter/native-items.js';
import type { InterruptCollector } from '../../approvals/interrupt-collector.js';
import type { CheckpointOptions } from '../../interfaces/adapter.js';
import type { CallSpan } from '../../protocol/call-rules.js';
import { resultEvent } from '../../protocol/call-status.js';
import { parseArguments } from '../../protocol/json.js';
import { withdrawText } from '../../protocol/revisions.js';
import { wholeCall } from '../../protocol/transcript.js';
import type { RecordedCall } from '../../sessions/durable.js';
import { UNKNOWN, type CallLedger } from '../../tools/call-ledger.js';
import { NOT_RUN, type CallResult, type ToolRunner } from '../../tools/tool-runner.js';
import { Checkpointer } from './checkpointer.js';
import type { ModelHistory } from './model-history.js';
import type { PlannedRun } from './planned-run.js';
import type { SharedState } from './shared-state.js';

/** What the kept events of earlier attempts amount to. */
export interface KeptOutput {
  /** The calls that have no result. */
  open: CallSpan[];
  /** The results that the module gave to inherited calls. */
  results: ToolMessage[];
}

/** The parts of an `AgentRunner` that durability works with. */
export interface DurableHost {
  readonly state: SharedState;
  readonly history: ModelHistory;
  readonly tools: ToolRunner;
  readonly interrupts: InterruptCollector;
  readonly closed: boolean;
  push(event: AGUIEvent): void;
  /** Passes an event to the interceptors as it is. */
  send(event: AGUIEvent): void;
  endMessages(): void;
}

/** What a durable run adds to the agent's side: checkpoints, and settling what an earlier attempt left open. */
export class DurableAgent {
  readonly checkpoints: Checkpointer;
  readonly ledger: CallLedger;

  constructor(
    private readonly planned: PlannedRun,
    private readonly host: DurableHost,
  ) {
    const { history, interrupts } = host;
    this.checkpoints = new Checkpointer(planned, host.state, {
      send: (event) => host.send(event),
      isModuleTool: (name) => host.tools.isModuleTool(name),
      notes: () => ({ raised: interrupts.raised, withheld: history.withheld, masks: history.masks }),
    });
    this.ledger = this.checkpoints.ledger;
  }

  checkpoint(options: CheckpointOptions): Promise<void> {
    this.host.endMessages();
    return this.checkpoints.checkpoint(options);
  }

  /** The id that an earlier attempt gave this call, so that a tool which runs again gets the same one. */
  earlierId(toolName: string, args: unknown): string | undefined {
    return this.ledger.find(toolName, parseArguments(args))?.toolCallId;
  }

  /** Runs one of the framework's own tools, unless an earlier attempt has started it. */
  async once(call: RecordedCall, run: () => Promise<CallResult>): Promise<CallResult> {
    const earlier = this.ledger.replay(call, false);
    if (earlier) return earlier;
    await this.ledger.start(call);
    if (this.host.closed) return NOT_RUN;
    const result = await run();
    if (!this.host.closed) this.ledger.end(call.toolCallId, result);
    return result;
  }

  /**
   * Prepares the start of the agent. `open` are the calls that the kept events leave without a result. False if some of
   * them wait for a person or the frontend, so that the agent has nothing to do.
   */
  async prepare(open: CallSpan[], hasAnswers: boolean): Promise<boolean> {
    const { continued, scope, blobs, lease } = this.planned;
    if (continued) {
      const { raised, aliases, repeats, unchecked = [] } = continued.checkpoint;
      // A subagent that paused is lost with its replica, so its call cannot go on.
      const waiting = raised.filter(({ interrupt }) =>
        open.some(({ sourceId, owner }) => sourceId === interrupt.toolCallId && owner === undefined),
      );
      this.host.interrupts.raised.push(...waiting);
      for (const { sourceId, name } of open) this.checkpoints.expect(sourceId, name);
      for (const messageId of unchecked) this.host.push(withdrawText(messageId));
      const goesOn = repeats || (await this.settle(open));

      const stretches = await this.checkpoints.startBehind();
      const packed = stretches.map(({ items = '' }): [string, string] => ['', items]);
      const texts = await blobs.reader.resolveRecords(lease.threadPk, packed);
      this.host.history.continueBehind(
        stretches.map(({ messages }, at) => ({
          agent: scope.agent.name,
          messages: structuredClone(messages),
          items: texts[at][1] ? (parseItems(texts[at][1]) as unknown[]) : undefined,
          aliases,
        })),
      );
      if (!goesOn) return false;
    }
    if (hasAnswers && scope.agent.adapter) await this.checkpoints.useAnswers();
    return true;
  }

  /** The calls that an earlier attempt made and this one has not: they have run, so the thread must have them. */
  unrepeatedCalls(): AGUIEvent[] {
    const missing = this.ledger.earlier.filter(({ isAnswered }) => !isAnswered);
    return missing.flatMap(({ toolCallId, toolName, args, result = UNKNOWN }) => [
      ...wholeCall(toolCallId, toolName, args),
      resultEvent(toolCallId, result.content, undefined, result.status),
    ]);
  }

  /** Gives a result to each call of the last step, as the framework would have. False if one has to wait for it. */
  private async settle(open: CallSpan[]): Promise<boolean> {
    const { host, ledger } = this;
    const { moduleCalls, usedAnswers } = this.planned.continued!.checkpoint;
    const started = [...ledger.earlier];
    let waits = false;
    for (const { sourceId, name, owner, inherited } of open) {
      // An inherited call is the agent's to go on with, until it has been started with the answers.
      if (started.some(({ toolCallId }) => toolCallId === sourceId) || (inherited && !usedAnswers)) continue;
      const isModules = moduleCalls.includes(sourceId) && owner === undefined;
      if (host.interrupts.waitsFor(sourceId) || (isModules && host.tools.isFrontendTool(name))) waits = true;
      // One that had not started is not started now, since the framework's own checks of it would be skipped.
      else this.report(sourceId, isModules ? NOT_RUN : UNKNOWN);
    }
    const finish = async ({ toolCallId, toolName, args, grant }: RecordedCall): Promise<void> => {
      if (!open.some(({ sourceId }) => sourceId === toolCallId)) {
        this.checkpoints.expect(toolCallId, toolName);
        for (const event of wholeCall(toolCallId, toolName, args)) host.push(event);
      }
      const outcome = await host.tools.execute(toolName, args, toolCallId, grant);
      if (outcome.status === 'deferred') waits = true;
      else host.push(resultEvent(toolCallId, outcome.content));
    };
    await Promise.all(started.map(finish));
    return !waits;
  }

  private report(toolCallId: string, { content, status }: CallResult): void {
    this.host.push(resultEvent(toolCallId, content, undefined, status));
  }
}
