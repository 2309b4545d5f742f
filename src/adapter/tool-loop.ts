import type { Interrupt, ResumeEntry } from '@ag-ui/core';
import type { AdapterContext, AdapterTool, FrameworkCall } from '../interfaces/adapter.js';
import { resultAfterEdit } from '../protocol/approval.js';
import type { ResultStatus } from '../protocol/call-status.js';
import type { JsonSchema } from '../protocol/json-schema.js';
import { toolResultText } from '../tools/tool-result.js';
import type { AgentWriter } from './agent-writer.js';
import { approvalDecision } from './approval-decision.js';
import { ToolFailure } from './errors.js';
import { limitPauses } from './finish-reason.js';
import { convertMessage, historyItems } from './history.js';
import { LinkedAttachments, type LoopModel } from './linked-attachments.js';
import {
  loopFormat,
  pairResults,
  resultMessage,
  storable,
  withoutBlanks,
  withoutParts,
  withUniqueCallIds,
  type LoopMessage,
  type LoopPart,
} from './loop-messages.js';
import { LoopOutput } from './loop-output.js';
import { answerTo, approvalInterrupt } from './pauses.js';
import { StepCheckpoints } from './step-checkpoints.js';
import { StepLimit } from './step-limit.js';
import { toolsBeside } from './tools-beside.js';
import { withMethod } from './with-method.js';

/** A call that waits for an answer. It is kept with the run's messages, so that any process can resume it. */
export interface PausedCall<TState = unknown> extends FrameworkCall {
  role: 'pause';
  interruptIds: string[];
  /** What it takes to continue a call that stopped partway. A call that waits for its own approval has none. */
  state: TState;
}

/** What a run keeps: the framework's messages, and the calls that it left paused. */
export type LoopItem = LoopMessage | PausedCall;

/** These frameworks let no running tool end without a result, so a deferred call returns this. Nobody gets to see it. */
export const PLACEHOLDER = '[deferred by nestjs-agui]';

/** The messages that a loop added, and the agent's typed answer if it has one. */
export interface LoopReply {
  messages: LoopMessage[];
  result?: unknown;
}

const isMessage = (item: LoopItem): item is LoopMessage => item.role !== 'pause';

/** Drives one agent of a framework that loops over tools and reads the AI SDK's message format. */
export abstract class ToolLoop<TState> {
  /** Present in a durable run. */
  readonly checkpoints?: StepCheckpoints;
  protected readonly output: LoopOutput;
  protected readonly limit = new StepLimit();
  private readonly pauses: PausedCall[] = [];
  private readonly links = new LinkedAttachments();
  /** What the run has added, without what `stream` is at work on. */
  private readonly added: LoopMessage[] = [];

  constructor(
    readonly context: AdapterContext<LoopItem>,
    readonly writer: AgentWriter,
  ) {
    this.output = new LoopOutput(writer);
    this.checkpoints = context.checkpoint && new StepCheckpoints(context, writer, this.added);
  }

  /** Calls the model and its tools until they end or `writer.waiting`. */
  protected abstract stream(messages: LoopMessage[]): Promise<LoopReply>;

  /** Runs an approved call outside the loop, through the framework's own checks, and returns its result. */
  protected abstract execute(call: FrameworkCall, messages: LoopMessage[]): Promise<unknown>;

  /** Continues a call that `pause` stopped partway, and returns its result. */
  protected abstract resume(call: PausedCall<TState>, answer: ResumeEntry, messages: LoopMessage[]): Promise<unknown>;

  /** Resumes the answered calls among `items`, then lets the model go on if nothing waits. */
  async run(items: LoopItem[] = this.history()): Promise<{ items: LoopItem[]; result: unknown }> {
    const history = items.filter(isMessage);
    const { added } = this;
    for (const item of items) {
      if (isMessage(item)) continue;
      const answer = answerTo(this.context.run, ...item.interruptIds);
      if (answer) added.push(await this.continuePaused(item, answer, history));
    }
    let result: unknown;
    for (let turn = 0; !this.writer.waiting && (turn === 0 || this.output.paused); turn++) {
      limitPauses(turn);
      const reply = await this.stream(withUniqueCallIds(pairResults(withoutBlanks([...history, ...added]))));
      this.limit.check();
      added.push(...reply.messages);
      result = reply.result;
    }
    // Only the last step has deferred calls. An earlier call may have had the same id.
    const last = Math.max(
      0,
      added.findLastIndex(({ role }) => role === 'assistant'),
    );
    const isPlaceholder = (part: LoopPart): boolean =>
      part.type === 'tool-result' && this.writer.isDeferred(part.toolCallId);
    const kept = [...added.slice(0, last), ...withoutParts(added.slice(last), isPlaceholder)];
    return { items: [...kept.map(storable), ...this.pauses], result };
  }

  async runApproved(call: FrameworkCall): Promise<unknown> {
    const result = await this.execute(call, this.history().filter(isMessage));
    if (!this.writer.waiting) return result;
    throw new Error(
      `The tool "${call.toolName}" paused after it was approved. Give it an approval or a pause, not both.`,
    );
  }

  /** The module's tools, less those with which a client would replace one of `own` that runs on the server. */
  moduleTools(own: Record<string, unknown>): AdapterTool[] {
    if (this.writer.subagentRunId) return [];
    return toolsBeside(this.context.tools, (name) => {
      const { execute, type } = (own[name] ?? {}) as { execute?: unknown; type?: string };
      return execute !== undefined || Boolean(type?.startsWith('provider'));
    });
  }

  /** Runs one of `context.tools` from inside the framework. Throws what the model should read of a failure. */
  async callModuleTool(tool: AdapterTool, args: unknown, toolCallId: string): Promise<string> {
    if (this.checkpoints) await this.checkpoints.beforeTool(toolCallId);
    const outcome = await tool.execute(args, toolCallId);
    if (outcome.status === 'failed') throw this.writer.toolFailure(new ToolFailure(outcome.content), toolCallId);
    if (outcome.status !== 'deferred') return outcome.content;
    this.writer.defer(toolCallId);
    return PLACEHOLDER;
  }

  /** Defers a call of the agent's own tool until a person approves it, with an edit that fits `parameters`. */
  askApproval({ message, parameters, ...call }: FrameworkCall & { message?: string; parameters?: JsonSchema }): string {
    const { toolCallId } = call;
    const { subagentRunId } = this.writer;
    if (subagentRunId) return this.pause(call, [approvalInterrupt({ toolCallId, message, parameters, subagentRunId })]);
    this.writer.requestApproval({ ...call, message, parameters });
    return PLACEHOLDER;
  }

  /** Defers a call that has stopped partway. `resume` gets `state` back. */
  pause({ toolCallId, toolName, args }: FrameworkCall, interrupts: Interrupt[], state?: TState): string {
    const interruptIds = interrupts.map(({ id }) => id);
    this.pauses.push({ role: 'pause', toolCallId, toolName, args, interruptIds, state });
    this.writer.defer(toolCallId, interrupts);
    return PLACEHOLDER;
  }

  interruptsOf(toolCallId: string): Interrupt[] {
    const paused = this.pauses.find((each) => each.toolCallId === toolCallId);
    return this.writer.interrupts.filter(({ id }) => paused?.interruptIds.includes(id));
  }

  /** The model, made to receive unique call ids, and the linked attachments of which the framework only sees a line. */
  protected forRun<T>(model: T): T {
    const target = model as LoopModel;
    return withMethod(model, 'doStream', async (call: { prompt: LoopMessage[] }) =>
      target.doStream({ ...call, prompt: await this.links.restore(withUniqueCallIds(call.prompt), target) }),
    );
  }

  private history(): LoopItem[] {
    const format = loopFormat(this.links);
    return historyItems(this.context.history, (message): LoopItem[] => convertMessage(message, format));
  }

  private async continuePaused(call: PausedCall, answer: ResumeEntry, history: LoopMessage[]): Promise<LoopMessage> {
    const { writer } = this;
    writer.signal.throwIfAborted();
    writer.continueCall(call.toolCallId, call.toolName);
    const decision = call.state ? undefined : approvalDecision(answer);
    const editedArgs = decision?.approved ? decision.editedArgs : undefined;
    const report = (text: string, status: ResultStatus): LoopMessage => {
      writer.result(call.toolCallId, text, status);
      const forModel = editedArgs ? resultAfterEdit(JSON.stringify(editedArgs), text) : text;
      return resultMessage(call, forModel, status === 'failed');
    };
    if (decision && !decision.approved) return report(decision.message, 'not_run');
    const running = decision
      ? this.execute({ ...call, args: editedArgs ?? call.args }, history)
      : this.resume(call as PausedCall<TState>, answer, history);
    return running.then(
      (result) => report(toolResultText(result), 'done'),
      (error: unknown) => report(writer.toolFailure(error).message, 'failed'),
    );
  }
}
