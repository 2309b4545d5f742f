import {
  InputGuardrailTripwireTriggered,
  MaxTurnsExceededError,
  OutputGuardrailTripwireTriggered,
} from '@openai/agents';
import { AguiRunError } from '../../../src/index.js';

/** Thrown before a model call to leave the SDK's loop, which has no other exit once a tool has returned. */
export class Paused extends Error {}

/** Gives clients a code for the stops that the app asked for. */
export function toRunError(cause: unknown): unknown {
  if (cause instanceof MaxTurnsExceededError) {
    return new AguiRunError('max_turns', 'The agent reached its limit of turns.', { cause });
  }
  if (cause instanceof InputGuardrailTripwireTriggered || cause instanceof OutputGuardrailTripwireTriggered) {
    return new AguiRunError('guardrail', 'A guardrail stopped the run.', { cause });
  }
  return cause;
}
