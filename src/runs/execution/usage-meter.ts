import { setImmediate } from 'node:timers/promises';
import { aggregateTokenUsage, EventType, type AGUIEvent, type TokenUsage } from '@ag-ui/core';
import type { ModelCallInfo, ModelCallRequest, OpenModelCall } from '../../interfaces/model-call.js';
import type { AguiRun } from '../../interfaces/run.js';
import { cleanUsage } from '../../protocol/clean-event.js';
import { runFailure, safeError } from '../../protocol/errors.js';
import { isRecord } from '../../protocol/json.js';
import { BYTES_PER_TOKEN, estimateTokens } from '../../protocol/token-estimate.js';
import type { RunWriter } from '../active/run-writer.js';
import { totalOf } from '../active/usage-log.js';
import { RunLog } from '../command/run-log.js';
import type { PlannedRun } from './planned-run.js';

/** The stored estimate of a call under way is written again once its output has grown by this much. */
const REWRITE_BYTES = 250 * BYTES_PER_TOKEN;

interface Call {
  info: ModelCallInfo;
  prompt: unknown;
  outputBytes: number;
  /** The newest estimate, if the call has had one. */
  estimate?: { id: string; inputTokens: number; outputBytes: number };
}

/** Asks the interceptors before each model call of a run, and counts the call: as reported, or else by an estimate. */
export class UsageMeter {
  /** Oldest first. */
  private open: Call[] = [];
  private readonly hasHooks: boolean;
  private refused = false;
  private closed = false;

  constructor(
    private readonly planned: PlannedRun,
    private readonly run: AguiRun,
    private readonly writer: RunWriter,
  ) {
    this.hasHooks = planned.interceptors.some((each) => each.beforeModelCall !== undefined);
    writer.usage.beforeWrite = this.updateEstimates;
  }

  async begin({ provider, model, prompt }: ModelCallRequest = {}): Promise<OpenModelCall> {
    const info: ModelCallInfo = cleanUsage({ provider, model });
    if (this.hasHooks && !this.closed) await this.ask(info);
    if (this.closed) throw this.run.signal.reason ?? new Error('The run has ended, so it can call no model.');
    const call: Call = { info, prompt, outputBytes: 0 };
    this.open.push(call);
    const discard = (): void => {
      call.outputBytes = 0;
      this.end(call);
    };
    return { end: (usage) => this.end(call, usage), discard };
  }

  /** Usage that names no call is taken for that of the newest one. */
  add(usage: TokenUsage): void {
    if (isRecord(usage)) this.end(this.open.at(-1), usage);
  }

  /** Events do not say which call they come from. With several under way, only the sum of the estimates is right. */
  observe(event: AGUIEvent): void {
    const { type } = event;
    const isOutput =
      type === EventType.TEXT_MESSAGE_CONTENT ||
      type === EventType.REASONING_MESSAGE_CONTENT ||
      type === EventType.TOOL_CALL_ARGS;
    if (isOutput && this.open.length && typeof event.delta === 'string')
      this.open.at(-1)!.outputBytes += Buffer.byteLength(event.delta);
  }

  /** For when the agent has ended or failed by itself, so that no call of it is still under way. */
  endOpenCalls(): void {
    for (const call of this.open) this.end(call);
  }

  /** Ends the count, and returns the usage for the closing event. That has no way to mark an estimate, so it has none. */
  close(): TokenUsage[] | undefined {
    // A provider charges for the prompt of a call that is cut off, also before its first word.
    if (this.refused || typeof this.planned.control.cause === 'string')
      for (const call of this.open.splice(0)) this.estimate(call);
    this.endOpenCalls();
    this.closed = true;
    const { reported } = this.writer.usage;
    return reported.length ? aggregateTokenUsage(reported) : undefined;
  }

  /** A refusal ends the run here, since a framework would retry it, or take it for the failure of one tool. */
  private async ask(info: ModelCallInfo): Promise<void> {
    const { interceptors, control, command } = this.planned;
    if (this.writer.usage.hasUnwritten) await this.writer.flush();
    try {
      for (const each of interceptors) await each.beforeModelCall?.(this.run, { ...info });
    } catch (error) {
      const refusal = safeError(error);
      if (!refusal) new RunLog(command).error('beforeModelCall failed', error);
      // A framework can be ahead of its own stream, which may still hold the results of the last step.
      await setImmediate();
      this.refused = true;
      control.abort(refusal ?? runFailure('agent_error'));
    }
  }

  private end(call: Call | undefined, given?: TokenUsage): void {
    if (this.closed) return;
    const { usage: log } = this.writer;
    const wasOpen = call !== undefined && this.open.includes(call);
    this.open = this.open.filter((each) => each !== call);
    const usage = isRecord(given) ? cleanUsage(given) : undefined;
    if (usage && (!call || totalOf(usage) > 0)) {
      const names = { provider: usage.provider ?? call?.info.provider, model: usage.model ?? call?.info.model };
      log.report({ ...usage, ...names }, call?.estimate?.id);
      if (call) call.estimate = undefined;
    } else if (wasOpen && (usage || call.outputBytes)) this.estimate(call);
    else if (wasOpen && call.estimate) log.estimate({}, call.estimate.id);
    // The budgets of other runs must not wait for the next write of the journal.
    if (this.hasHooks && log.hasUnwritten) void this.writer.flush();
  }

  private readonly updateEstimates = (): void => {
    for (const call of this.open)
      if (!call.estimate || call.outputBytes - call.estimate.outputBytes >= REWRITE_BYTES) this.estimate(call);
  };

  private estimate(call: Call): void {
    const { info, outputBytes, estimate } = call;
    const inputTokens = estimate?.inputTokens ?? estimateTokens(call.prompt ?? this.run.messages);
    const outputTokens = Math.ceil(outputBytes / BYTES_PER_TOKEN);
    const id = this.writer.usage.estimate({ ...info, inputTokens, outputTokens }, estimate?.id);
    call.estimate = { id, inputTokens, outputBytes };
  }
}
