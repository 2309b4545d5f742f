/** The counts of a `TokenUsage`. Cached tokens are part of the input, and reasoning tokens of the output. */
export const TOKEN_COUNTS = [
  'inputTokens',
  'outputTokens',
  'totalTokens',
  'cachedInputTokens',
  'cacheWriteInputTokens',
  'reasoningTokens',
] as const;

export type TokenCounts = Record<(typeof TOKEN_COUNTS)[number], number>;

export const USAGE_GROUPS = ['tenant', 'userId', 'agent', 'provider', 'model'] as const;
