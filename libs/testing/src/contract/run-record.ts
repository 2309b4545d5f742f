import assert from 'node:assert/strict';
import {
  contentToText,
  EventType,
  type AGUIEvent,
  type Interrupt,
  type RunErrorEvent,
  type RunFinishedEvent,
} from '@ag-ui/core';

export interface StreamedCall {
  id: string;
  name: string;
  deltas: string[];
  parentMessageId?: string;
  subagentRunId?: string;
}

/** The events that the client received in one run. */
export class RunRecord {
  readonly events: AGUIEvent[] = [];

  of<T extends EventType>(type: T): Extract<AGUIEvent, { type: T }>[] {
    return this.events.filter((event): event is Extract<AGUIEvent, { type: T }> => event.type === type);
  }

  /** What the top-level agents said. */
  get text(): string {
    return this.textOf(undefined);
  }

  textOf(subagentRunId: string | undefined): string {
    return this.of(EventType.TEXT_MESSAGE_CONTENT)
      .filter((event) => event.subagentRunId === subagentRunId)
      .map(({ delta }) => delta)
      .join('');
  }

  get calls(): StreamedCall[] {
    return this.of(EventType.TOOL_CALL_START).map(({ toolCallId, toolCallName, parentMessageId, subagentRunId }) => ({
      id: toolCallId,
      name: toolCallName,
      deltas: this.of(EventType.TOOL_CALL_ARGS).flatMap((event) =>
        event.toolCallId === toolCallId ? event.delta : [],
      ),
      parentMessageId,
      subagentRunId,
    }));
  }

  call(name: string): StreamedCall {
    const calls = this.calls.filter((call) => call.name === name);
    assert.equal(
      calls.length,
      1,
      `Expected one call of ${name}; the run called: ${this.calls.map((call) => call.name).join()}`,
    );
    return calls[0];
  }

  resultOf(toolCallId: string): string | undefined {
    const result = this.of(EventType.TOOL_CALL_RESULT).find((event) => event.toolCallId === toolCallId);
    return result && contentToText(result.content);
  }

  statusOf(toolCallId: string): unknown {
    const result = this.of(EventType.TOOL_CALL_RESULT).find((event) => event.toolCallId === toolCallId);
    return result && (result.metadata?.callStatus ?? 'done');
  }

  /** The closing event, which must be RUN_FINISHED with this outcome. */
  finished(outcome: 'success' | 'interrupt' | 'cancelled' = 'success'): RunFinishedEvent {
    const last = this.events.at(-1);
    assert.ok(last?.type === EventType.RUN_FINISHED, `The run ended with ${JSON.stringify(last)}`);
    assert.equal(last.outcome?.type ?? 'success', outcome);
    return last;
  }

  /** The closing event, which must be RUN_ERROR. */
  get error(): RunErrorEvent {
    const last = this.events.at(-1);
    assert.ok(last?.type === EventType.RUN_ERROR, `The run ended with ${JSON.stringify(last)}`);
    return last;
  }

  get interrupts(): Interrupt[] {
    const { outcome } = this.finished('interrupt');
    return outcome?.type === 'interrupt' ? outcome.interrupts : [];
  }

  get pendingToolCallIds(): string[] {
    const { outcome } = this.finished();
    return (outcome?.type === 'success' && outcome.pendingToolCallIds) || [];
  }

  /** Input and output tokens, summed over the closing event's entries. */
  get tokens(): [input: number, output: number] {
    const usage = [...this.of(EventType.RUN_FINISHED), ...this.of(EventType.RUN_ERROR)].flatMap(
      (event) => event.usage ?? [],
    );
    const sum = (key: 'inputTokens' | 'outputTokens'): number =>
      usage.reduce((total, each) => total + (each[key] ?? 0), 0);
    return [sum('inputTokens'), sum('outputTokens')];
  }

  mentions(text: string): boolean {
    return JSON.stringify(this.events).includes(text);
  }
}
