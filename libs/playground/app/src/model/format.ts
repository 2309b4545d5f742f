import type { TokenUsage } from '@ag-ui/client';

export function formatDuration(ms: number): string {
  return ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(ms < 10_000 ? 2 : 1)} s`;
}

export function formatUsage(usage: TokenUsage): string {
  const counts: [number | undefined, string][] = [
    [usage.inputTokens, 'in'],
    [usage.cachedInputTokens || undefined, 'cached'],
    [usage.outputTokens, 'out'],
    [usage.reasoningTokens || undefined, 'reasoning'],
  ];
  const known = counts.flatMap(([count, label]) => (count === undefined ? [] : `${count.toLocaleString()} ${label}`));
  return [usage.model ?? usage.provider, ...known].filter(Boolean).join(' · ');
}

export function formatWhen(timestamp: string): string {
  const date = new Date(timestamp);
  return date.toDateString() === new Date().toDateString()
    ? date.toLocaleTimeString([], { timeStyle: 'short' })
    : date.toLocaleDateString([], { dateStyle: 'medium' });
}

export function formatMoment(timestamp: string): string {
  return new Date(timestamp).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' });
}

/** "deliveryDate" and "delivery_date" both become "Delivery date". */
export function humanise(name: string): string {
  const words = name.replace(/([a-z\d])([A-Z])/g, '$1 $2').replace(/[_-]+/g, ' ');
  return words.charAt(0).toUpperCase() + words.slice(1).toLowerCase();
}

export function isSameJson(a: unknown, b: unknown): boolean {
  return JSON.stringify(a) === JSON.stringify(b);
}

export function prettyJson(value: unknown): string {
  return JSON.stringify(value, null, 2) ?? '';
}

/** Arguments and results are usually JSON, but may be plain text or still half streamed. */
export function parseOrText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
