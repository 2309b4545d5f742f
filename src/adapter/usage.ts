import type { TokenUsage } from '@ag-ui/core';

/** AG-UI's accounting: the output includes the reasoning, and the total is input plus output. No counts, no entry. */
export function normaliseUsage(usage: TokenUsage): TokenUsage | undefined {
  const { inputTokens = 0, reasoningTokens = 0, totalTokens = 0 } = usage;
  // Some providers count reasoning only in the total, or beside the output.
  let outputTokens = Math.max(usage.outputTokens ?? 0, usage.inputTokens === undefined ? 0 : totalTokens - inputTokens);
  if (reasoningTokens > outputTokens) outputTokens += reasoningTokens;
  const provider = usage.provider && vendorOf(usage.provider);
  if (inputTokens + outputTokens === 0) return totalTokens > 0 ? { ...usage, provider } : undefined;
  return { ...usage, provider, outputTokens, totalTokens: Math.max(totalTokens, inputTokens + outputTokens) };
}

/** Frameworks add the API to the vendor's name, as in `openai.responses` and `google_genai`. */
export function vendorOf(provider: string): string {
  const [vendor] = provider.toLowerCase().split('.');
  return vendor.startsWith('google') ? 'google' : vendor;
}
