import type { AGUIEvent } from '@ag-ui/core';

// Without imports of values, since the browser client uses this file too.

type Fields = Record<string, string | undefined>;

/** Each event that opens a span, with the event that ends it and the field that names it. */
const SPANS: [start: string, end: string, key: string][] = [
  ['TEXT_MESSAGE_START', 'TEXT_MESSAGE_END', 'messageId'],
  ['REASONING_START', 'REASONING_END', 'messageId'],
  ['REASONING_MESSAGE_START', 'REASONING_MESSAGE_END', 'messageId'],
  ['TOOL_CALL_START', 'TOOL_CALL_END', 'toolCallId'],
  ['STEP_STARTED', 'STEP_FINISHED', 'stepName'],
  ['SUBAGENT_STARTED', 'SUBAGENT_ERROR', 'subagentRunId'],
];
const SPAN_OF = new Map(SPANS.flatMap((span) => [[span[0], span] as const, [span[1], span] as const]));
SPAN_OF.set('SUBAGENT_FINISHED', SPAN_OF.get('SUBAGENT_ERROR')!);

/** Follows a well-formed stream, in order to end whatever it leaves open. */
export class OpenSpans {
  private readonly open = new Map<string, AGUIEvent>();
  private hasStarted = false;

  /** False if the event ends a span that is not open. */
  apply(event: AGUIEvent): boolean {
    const span = SPAN_OF.get(event.type);
    if (!span) return true;
    const [start, end, key] = span;
    const { [key]: id, subagentRunId } = event as unknown as Fields;
    const name = JSON.stringify([end, id, key === 'stepName' ? subagentRunId : '']);
    if ((event.type as string) !== start) return this.open.delete(name);
    const reason = key === 'subagentRunId' && { message: 'The server went away before this subagent finished.' };
    this.open.set(name, { type: end, [key]: id, ...(subagentRunId && { subagentRunId }), ...reason } as AGUIEvent);
    return true;
  }

  /**
   * The events to pass on for this one, in a stream whose reader may have seen more than its run has stored. Such a
   * stream starts afresh with a second RUN_STARTED, which every client would refuse.
   */
  mend(event: AGUIEvent): AGUIEvent[] {
    const type: string = event.type;
    if (type === 'RUN_FINISHED') return [...this.close(), event];
    if (type === 'RUN_STARTED' && this.hasStarted) return this.close();
    this.hasStarted = true;
    return this.apply(event) ? [event] : [];
  }

  /** The events that end the open spans, innermost first. They count as applied. */
  close(): AGUIEvent[] {
    const events = [...this.open.values()].reverse();
    this.open.clear();
    return events;
  }
}
