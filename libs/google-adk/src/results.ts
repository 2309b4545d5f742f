import { createEvent, type Event } from '@google/adk';
import type { FunctionCall, Part } from './types.js';

export type ToolResponse = Record<string, unknown>;

/** Gemini takes only an object as a result, so ADK wraps anything else. */
export function asResponse(value: unknown): ToolResponse {
  if (Array.isArray(value)) return { results: value };
  return typeof value === 'object' && value !== null ? (value as ToolResponse) : { result: value ?? null };
}

export function unwrap(response: ToolResponse): { value: unknown; isError: boolean } {
  const [key, ...others] = Object.keys(response);
  const wrapped = others.length === 0 && ['result', 'results', 'error'].includes(key);
  return { value: wrapped ? response[key] : response, isError: wrapped && key === 'error' };
}

export const responsePart = ({ id, name }: FunctionCall, response: ToolResponse): Part => ({
  functionResponse: { id, name, response },
});

/** Results carry the author and the scope of their call, which decide the agents that see them. */
export function resultsEvent(call: Event, parts: Part[], rest: Partial<Event> = {}): Event {
  const { author, branch, isolationScope, invocationId } = call;
  return createEvent({ author, branch, isolationScope, invocationId, content: { role: 'user', parts }, ...rest });
}
