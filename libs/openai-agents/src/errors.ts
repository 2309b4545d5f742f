import {
  InputGuardrailTripwireTriggered,
  MaxTurnsExceededError,
  OutputGuardrailTripwireTriggered,
} from '@openai/agents';
import { adapterError } from '../../../src/index.js';
import type { OpenAiContext } from './types.js';

/** Thrown before a model call to leave the SDK's loop, which has no other exit once a tool has returned. */
export class Paused extends Error {}

/** Gives clients a code for the stops that the app asked for. */
export function toRunError(cause: unknown): unknown {
  if (cause instanceof MaxTurnsExceededError) return adapterError('max_turns', cause);
  if (cause instanceof InputGuardrailTripwireTriggered || cause instanceof OutputGuardrailTripwireTriggered) {
    return adapterError('guardrail', cause);
  }
  return cause;
}

const HIDDEN_ERROR = 'An error occurred while running the tool. Please try again.';

/** A tool without an `errorFunction` discards its error and returns this text, so only the fact can be logged. */
export function logHiddenError(context: OpenAiContext, callId: string, result: unknown): void {
  if (result !== HIDDEN_ERROR) return;
  const advice = 'The SDK discarded the error. To see it, give the tool an errorFunction.';
  context.describeToolError(new Error(`The call ${JSON.stringify(callId)} failed. ${advice}`));
}
