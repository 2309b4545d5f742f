import { EventType } from '@ag-ui/core';
import { getFunctionResponses, requiresUserInput, type Event } from '@google/adk';
import { ModelStep, resultEvent, type Emit } from '../../../src/index.js';
import { responseText, type ToolResponse } from './results.js';

/** One model call's output. ADK repeats what it streamed in a closing event, so the streamed lengths are counted. */
interface Reply {
  step: ModelStep;
  streamed: { text: number; thought: number };
}

/** Turns the events of one agent tree into AG-UI events. Parallel agents interleave, so replies go by author. */
export class EventWriter {
  private readonly replies = new Map<string | undefined, Reply>();

  constructor(
    private readonly emit: Emit,
    private readonly subagentRunId: string | undefined,
  ) {}

  write(event: Event): void {
    const { author, partial, content } = event;
    if (!content?.parts || (!partial && requiresUserInput(event))) return;
    if (content.role === 'user') {
      for (const { id = '', response = {} } of getFunctionResponses(event)) {
        if (!event.actions.requestedToolConfirmations[id]) this.result(id, response);
      }
      return;
    }
    const { step, streamed } = this.replies.get(author) ?? this.beginReply(author);
    for (const { text, thought, functionCall: call } of content.parts) {
      if (call?.id && call.name && !partial) step.endCall(call.id, call.name, JSON.stringify(call.args ?? {}));
      if (!text) continue;
      const kind = thought ? 'thought' : 'text';
      const delta = partial ? text : text.slice(streamed[kind]);
      streamed[kind] = partial ? streamed[kind] + text.length : Math.max(0, streamed[kind] - text.length);
      if (thought) step.reason(delta);
      else step.say(delta);
    }
    if (partial) return;
    step.endMessages();
    streamed.text = streamed.thought = 0;
  }

  /** The author's next output is a new message. */
  beginReply(name: string | undefined): Reply {
    const step = new ModelStep(this.emit, { name, subagentRunId: this.subagentRunId });
    const reply = { step, streamed: { text: 0, thought: 0 } };
    this.replies.set(name, reply);
    return reply;
  }

  /** The module drops a second result for a call. */
  result(toolCallId: string, response: ToolResponse): void {
    this.emit(resultEvent(toolCallId, responseText(response), this.subagentRunId));
  }

  startStep(stepName: string): void {
    this.emit({ type: EventType.STEP_STARTED, stepName, subagentRunId: this.subagentRunId });
  }

  finishStep(stepName: string): void {
    this.emit({ type: EventType.STEP_FINISHED, stepName, subagentRunId: this.subagentRunId });
  }
}
