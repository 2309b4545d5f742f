import { AguiRunError, RUN_FAILURES } from '../protocol/errors.js';

const MESSAGES = {
  max_turns: 'The agent reached its limit of turns.',
  guardrail: 'A guardrail stopped the run.',
  agent_timeout: 'The agent took too long.',
  unsupported_approval: 'A tool asked for an approval that cannot be given here.',
  answer_used: 'An earlier run acted on this answer and did not finish. Its work may have taken effect.',
};

/** For the stops that several frameworks have, so that clients get one code for each. Only the log gets `cause`. */
export function adapterError(code: keyof typeof MESSAGES, cause: unknown): AguiRunError {
  return new AguiRunError(code, MESSAGES[code], { cause: typeof cause === 'string' ? new Error(cause) : cause });
}

/** Ends a run with one of the module's own codes. */
export function failedRun(
  code: keyof typeof RUN_FAILURES,
  cause?: unknown,
  metadata?: Record<string, unknown>,
): AguiRunError {
  return new AguiRunError(code, RUN_FAILURES[code], { cause, metadata });
}

/** A tool's error, with a message that model and client may see. */
export class ToolFailure extends Error {
  override toString(): string {
    return this.message;
  }
}
