import { failedRun } from './errors.js';

/** Why a model call ended. `cut`: the stream ended without the provider's final event. */
export type FinishReason = 'complete' | 'truncated' | 'filtered' | 'cut';

const TRUNCATED = /^(length|max_(output_)?tokens|model_length|model_context_window_exceeded)$/i;
const FILTERED =
  /^(content[-_]filter(ed)?|refusal|guardrail_intervened|blocklist|spii|(image_)?(safety|recitation|prohibited_content))$/i;

const CODES = { truncated: 'output_truncated', filtered: 'content_filtered', cut: 'stream_cut' } as const;

/** Reads a provider's or a framework's own word for an ending. No word means that the final event never came. */
export function finishReason(word: string | null | undefined): FinishReason {
  if (!word || word === 'interrupted') return 'cut';
  if (TRUNCATED.test(word)) return 'truncated';
  return FILTERED.test(word) ? 'filtered' : 'complete';
}

export function assertComplete(reason: FinishReason): void {
  if (reason !== 'complete') throw failedRun(CODES[reason]);
}
