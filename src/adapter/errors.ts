import { AguiRunError } from '../protocol/errors.js';

const MESSAGES = {
  max_turns: 'The agent reached its limit of turns.',
  guardrail: 'A guardrail stopped the run.',
  agent_timeout: 'The agent took too long.',
  unsupported_approval: 'A tool asked for an approval that cannot be given here.',
};

/** For the stops that several frameworks have, so that clients get one code for each. Only the log gets `cause`. */
export function adapterError(code: keyof typeof MESSAGES, cause: unknown): AguiRunError {
  return new AguiRunError(code, MESSAGES[code], { cause: typeof cause === 'string' ? new Error(cause) : cause });
}
