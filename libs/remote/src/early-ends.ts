import { EventType, type AGUIEvent } from '@ag-ui/core';
import { parseArguments } from '../../../src/index.js';

/**
 * Pydantic AI ends a call when the next one starts, and then sends the rest of its arguments. Without that end,
 * the call stays open until its result or the end of the request.
 */
export class EarlyEnds {
  private readonly argumentsById = new Map<string, string>();

  isEarly(event: AGUIEvent): boolean {
    if (event.type === EventType.TOOL_CALL_ARGS && typeof event.delta === 'string') {
      this.argumentsById.set(event.toolCallId, (this.argumentsById.get(event.toolCallId) ?? '') + event.delta);
    }
    if (event.type !== EventType.TOOL_CALL_END) return false;
    if (!parseArguments(this.argumentsById.get(event.toolCallId))) return true;
    this.argumentsById.delete(event.toolCallId);
    return false;
  }
}
