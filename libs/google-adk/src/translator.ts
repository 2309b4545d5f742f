import { getFunctionResponses, requiresUserInput, type Event } from '@google/adk';
import type { AgentWriter, ReplyWriter } from '../../adapter/src/index.js';
import { unwrap, type ToolResponse } from './results.js';

/** One model call's output. ADK repeats what it streamed in a closing event, so the streamed lengths are counted. */
interface Streaming {
  reply: ReplyWriter;
  streamed: { text: number; thought: number };
}

/** Turns the events of one agent tree into AG-UI events. Parallel agents interleave, so replies go by author. */
export class Translator {
  private readonly byAuthor = new Map<string | undefined, Streaming>();

  constructor(readonly writer: AgentWriter) {}

  /** `errorStatus` is what a result that is an error means. */
  write(event: Event, errorStatus?: 'not_run'): void {
    const { author, partial, content } = event;
    if (!partial && requiresUserInput(event)) return;
    if (content?.role === 'user') {
      for (const { id = '', response = {} } of getFunctionResponses(event)) {
        if (!event.actions.requestedToolConfirmations[id]) this.result(id, response, errorStatus);
      }
      return;
    }
    const { reply, streamed } = this.byAuthor.get(author) ?? this.track(author, this.writer.newReply(author));
    for (const { text, thought, functionCall: call } of content?.parts ?? []) {
      if (call?.id && call.name && !partial) reply.endCall(call.id, call.name, call.args);
      if (!text) continue;
      const kind = thought ? 'thought' : 'text';
      const delta = partial ? text : text.slice(streamed[kind]);
      streamed[kind] = partial ? streamed[kind] + text.length : Math.max(0, streamed[kind] - text.length);
      if (thought) reply.reason(delta);
      else reply.say(delta);
    }
    if (partial) return;
    if (content?.parts) {
      reply.endMessages();
      streamed.text = streamed.thought = 0;
    }
    if (event.finishReason) this.writer.endModelCall({ reply });
  }

  beginModelCall(name: string): void {
    this.track(name, this.writer.beginModelCall({ name }));
  }

  result(toolCallId: string, response: ToolResponse, errorStatus: 'failed' | 'not_run' = 'failed'): void {
    const { value, isError } = unwrap(response);
    this.writer.result(toolCallId, value, isError ? errorStatus : 'done');
  }

  private track(author: string | undefined, reply: ReplyWriter): Streaming {
    const streaming = { reply, streamed: { text: 0, thought: 0 } };
    this.byAuthor.set(author, streaming);
    return streaming;
  }
}
