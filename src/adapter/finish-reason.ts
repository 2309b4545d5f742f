import type { AguiRunError } from '../protocol/errors.js';
import { adapterError, failedRun } from './errors.js';

/** Why a model call ended. `cut`: the stream ended without the provider's final event. */
export type FinishReason = 'complete' | 'truncated' | 'filtered' | 'cut';

const TRUNCATED = /^(length|max_(output_)?tokens|model_length|model_context_window_exceeded)$/i;
const FILTERED =
  /^(content[-_]filter(ed)?|refusal|guardrail_intervened|blocklist|spii|(image_)?(safety|recitation|prohibited_content))$/i;

const MAX_PAUSES = 10;

const CODES = { truncated: 'output_truncated', filtered: 'content_filtered', cut: 'stream_cut' } as const;

/** Reads a provider's or a framework's own word for an ending. No word means that the final event never came. */
export function finishReason(word: string | null | undefined): FinishReason {
  if (!word || word === 'interrupted') return 'cut';
  if (TRUNCATED.test(word)) return 'truncated';
  return FILTERED.test(word) ? 'filtered' : 'complete';
}

/** The error for a reply that is not complete. */
export function replyError(reason: FinishReason = 'complete'): AguiRunError | undefined {
  return reason === 'complete' ? undefined : failedRun(CODES[reason]);
}

/** Claude pauses a long run of its server tools, and goes on when it is sent its reply so far. */
export function isPausedTurn(word: unknown): boolean {
  return word === 'pause_turn';
}

/** Call it before continuing a paused turn, with the number of its pauses so far. */
export function limitPauses(pauses: number): void {
  if (pauses > MAX_PAUSES) throw adapterError('max_turns', `The provider paused its turn ${pauses} times.`);
}
