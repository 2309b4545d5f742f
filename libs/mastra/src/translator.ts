import type { Interrupt, TokenUsage } from '@ag-ui/core';
import type { ChunkType } from '@mastra/core/stream';
import { getTransformedToolPayload, type ToolPayloadTransformPhase } from '@mastra/core/tools';
import { declinedResult } from '../../../src/index.js';
import type { Speaker } from '../../tool-loop/src/index.js';
import { toTokenUsage } from './usage.js';

const SUBAGENT_PREFIX = 'agent-';

export interface Outlet {
  /** Sends a call's result. */
  report(toolCallId: string, value: unknown): void;
  /** The text to show for a tool's error. */
  describeError(toolCallId: string, error: unknown): string;
  /** The interrupts that a call has raised. */
  interruptsOf(toolCallId: string): Interrupt[];
  addUsage(usage: TokenUsage): void;
}

/** Sends the events for one agent's chunks. Those of a subagent arrive inside `tool-output` chunks. */
export class Translator {
  private readonly subagents = new Map<string, Translator>();
  /** A subagent's step whose usage is not counted yet. One that resumes was counted when it paused. */
  private uncounted = false;

  constructor(
    private readonly speaker: Speaker,
    private readonly outlet: Outlet,
  ) {}

  translate(chunk: ChunkType): void {
    const { speaker, outlet } = this;
    switch (chunk.type) {
      case 'text-delta':
        return speaker.step.say(chunk.payload.text);
      case 'reasoning-delta':
        return speaker.step.reason(chunk.payload.text);
      case 'reasoning-end':
        return speaker.endReasoning();
      case 'tool-call-input-streaming-start':
        return speaker.step.startCall(chunk.payload.toolCallId, chunk.payload.toolName);
      case 'tool-call-delta':
        // Arguments that a transform redacts are sent whole, with the call.
        if (getTransformedToolPayload(chunk.metadata, 'display', 'input-delta')) return;
        return speaker.step.addArguments(chunk.payload.toolCallId, chunk.payload.argsTextDelta);
      case 'tool-call': {
        const { toolCallId, toolName, args } = chunk.payload;
        return speaker.endCall(toolCallId, toolName, displayed(chunk, 'input-available', args));
      }
      case 'tool-output':
        return this.forward(chunk.payload.toolCallId, chunk.payload.toolName ?? '', chunk.payload.output as ChunkType);
      case 'tool-result': {
        const { toolCallId, result, preliminary } = chunk.payload;
        if (preliminary) return;
        // Beside its text, a subagent's result holds Mastra's bookkeeping.
        const text = this.endSubagent(toolCallId) ? (result as { text?: string } | null)?.text : undefined;
        return outlet.report(toolCallId, displayed(chunk, 'output-available', text ?? result));
      }
      case 'tool-error': {
        const message = outlet.describeError(chunk.payload.toolCallId, chunk.payload.error);
        this.endSubagent(chunk.payload.toolCallId, message);
        return outlet.report(chunk.payload.toolCallId, message);
      }
      case 'tool-output-denied':
        return outlet.report(chunk.payload.toolCallId, declinedResult(chunk.payload.approval.reason));
      case 'step-start':
        this.uncounted = speaker.subagentRunId !== undefined;
        return speaker.startStep();
      case 'tool-call-approval':
      case 'tool-call-suspended':
        return this.count(chunk.payload.usage && toTokenUsage(chunk.payload.usage));
      case 'step-finish': {
        const model = chunk.payload.metadata.modelMetadata as { modelProvider?: string; modelId?: string } | undefined;
        this.count(toTokenUsage(chunk.payload.output.usage, model?.modelProvider, model?.modelId));
        return speaker.finishStep();
      }
      default:
        return;
    }
  }

  /** Ends the subagent that runs under a call, and says whether there was one. */
  endSubagent(toolCallId: string, error?: string, interrupts = this.outlet.interruptsOf(toolCallId)): boolean {
    const subagent = this.subagents.get(toolCallId);
    if (!subagent) return false;
    for (const inner of subagent.subagents.keys()) subagent.endSubagent(inner, error, interrupts);
    if (error === undefined) subagent.speaker.finish(interrupts);
    else subagent.speaker.fail(error);
    return this.subagents.delete(toolCallId);
  }

  private forward(toolCallId: string, toolName: string, chunk: ChunkType): void {
    if (!toolName.startsWith(SUBAGENT_PREFIX) || !chunk?.type) return;
    let subagent = this.subagents.get(toolCallId);
    if (!subagent) {
      this.speaker.markSent(toolCallId);
      // Mastra's run id stays the same when a subagent resumes.
      const speaker = this.speaker.delegate(toolCallId, toolName.slice(SUBAGENT_PREFIX.length), chunk.runId);
      subagent = new Translator(speaker, { ...this.outlet, report: (id, value) => speaker.result(id, value) });
      this.subagents.set(toolCallId, subagent);
    }
    subagent.translate(chunk);
  }

  private count(usage: TokenUsage | undefined): void {
    if (!usage || !this.uncounted) return;
    this.uncounted = false;
    this.outlet.addUsage(usage);
  }
}

/** A tool's payload as its `transform` wants it displayed. */
function displayed(chunk: ChunkType, phase: ToolPayloadTransformPhase, payload: unknown): unknown {
  const state = getTransformedToolPayload(chunk.metadata, 'display', phase);
  return state ? state.transformed : payload;
}
