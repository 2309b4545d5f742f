import {
  InputGuardrailTripwireTriggered,
  MaxTurnsExceededError,
  ModelRefusalError,
  ModelTimeoutError,
  OutputGuardrailTripwireTriggered,
  ToolCallError,
  ToolInputGuardrailTripwireTriggered,
  ToolOutputGuardrailTripwireTriggered,
} from '@openai/agents';
import { adapterError, failedRun } from '../../adapter/src/index.js';
import type { OpenAiAgentsOptions } from './types.js';

type Handlers = OpenAiAgentsOptions['errorHandlers'];

const TRIPWIRES = [
  InputGuardrailTripwireTriggered,
  OutputGuardrailTripwireTriggered,
  ToolInputGuardrailTripwireTriggered,
  ToolOutputGuardrailTripwireTriggered,
];

/** Gives clients a code for the SDK's own ways to stop a run. */
export function toRunError(error: unknown): unknown {
  let cause = error;
  while (cause instanceof ToolCallError) cause = cause.error;
  if (cause instanceof MaxTurnsExceededError) return adapterError('max_turns', error);
  if (cause instanceof ModelTimeoutError) return adapterError('agent_timeout', error);
  if (cause instanceof ModelRefusalError) return failedRun('content_filtered', error);
  return TRIPWIRES.some((type) => cause instanceof type) ? adapterError('guardrail', error) : error;
}

/** The SDK fails on a model's refusal. Unless the app handles that, it is the answer of an agent that answers in text. */
export function acceptingRefusals(handlers: Handlers): Handlers {
  return {
    ...handlers,
    async modelRefusal(input) {
      const { error, runData } = input;
      const handled = await (handlers?.modelRefusal ?? handlers?.default)?.(input);
      if (handled || runData.lastAgent?.outputType !== 'text') return handled;
      return { finalOutput: (error as ModelRefusalError).refusal, includeInHistory: false };
    },
  };
}
