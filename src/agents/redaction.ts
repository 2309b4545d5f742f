import { EventType, type AGUIEvent, type Message } from '@ag-ui/core';
import { concatMap } from 'rxjs';
import type { AguiInterceptor } from '../interfaces/interceptor.js';
import { Redactor, type RedactionOptions, type TextRedaction } from '../protocol/redactor.js';
import { isClosing } from '../protocol/stream-rules.js';

/** An interceptor that removes every match from a run's input and events, wherever the deltas are cut. */
export function redact(options: RedactionOptions): AguiInterceptor {
  const redactor = new Redactor(options);
  return {
    intercept(run, next) {
      const events = new EventRedactor(redactor);
      const messages = run.newMessages.map((message) => redactor.fields(message) as Message);
      return next
        .handle({ messages, state: redactor.value(run.state.get()) })
        .pipe(concatMap((event) => events.push(event)));
    },
    interceptValue: (value) => redactor.value(value),
  };
}

interface Held {
  /** The latest delta, whose other fields the rest goes out with. */
  event: AGUIEvent & { delta: string };
  text: TextRedaction;
}

class EventRedactor {
  private readonly held = new Map<string, Held>();

  constructor(private readonly redactor: Redactor) {}

  push(event: AGUIEvent): AGUIEvent[] {
    const clean = this.redactor.fields(event) as AGUIEvent;
    switch (clean.type) {
      case EventType.TEXT_MESSAGE_CONTENT:
        return this.delta(`text ${clean.messageId}`, clean);
      case EventType.REASONING_MESSAGE_CONTENT:
        return this.delta(`reasoning ${clean.messageId}`, clean);
      case EventType.TOOL_CALL_ARGS:
        return this.delta(`call ${clean.toolCallId}`, clean);
      case EventType.TEXT_MESSAGE_END:
        return [...this.release(`text ${clean.messageId}`), clean];
      case EventType.REASONING_MESSAGE_END:
        return [...this.release(`reasoning ${clean.messageId}`), clean];
      case EventType.TOOL_CALL_END:
      case EventType.TOOL_CALL_RESULT:
        return [...this.release(`call ${clean.toolCallId}`), clean];
    }
    // What an aborted run leaves held may be the first half of a match, so it is dropped.
    const complete = isClosing(clean) && clean.type === EventType.RUN_FINISHED && clean.outcome?.type !== 'cancelled';
    return complete ? [...[...this.held.keys()].flatMap((key) => this.release(key)), clean] : [clean];
  }

  private delta(key: string, event: Held['event']): AGUIEvent[] {
    const text =
      this.held.get(key)?.text ??
      (event.type === EventType.TOOL_CALL_ARGS ? this.redactor.whole() : this.redactor.stream());
    this.held.set(key, { event, text });
    const delta = text.push(String(event.delta ?? ''));
    return delta ? [{ ...event, delta } as AGUIEvent] : [];
  }

  private release(key: string): AGUIEvent[] {
    const held = this.held.get(key);
    this.held.delete(key);
    const delta = held?.text.end();
    return held && delta ? [{ ...held.event, delta } as AGUIEvent] : [];
  }
}
