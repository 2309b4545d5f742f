import type { WireError, WireErrors } from '../model.js';

const STATUS_NAMES: Record<number, string> = {
  400: 'INVALID_ARGUMENT',
  401: 'UNAUTHENTICATED',
  403: 'PERMISSION_DENIED',
  404: 'NOT_FOUND',
  429: 'RESOURCE_EXHAUSTED',
  503: 'UNAVAILABLE',
};

const error = (code: number, message: string, details?: object[]): WireError => ({
  status: code,
  body: { error: { code, message, status: STATUS_NAMES[code] ?? 'INTERNAL', details } },
});

const detail = (type: string, fields: object): object => ({
  '@type': `type.googleapis.com/google.rpc.${type}`,
  ...fields,
});

/** A rate limit and a spent quota have the same status and message. Only the quota's id tells them apart. */
const exhausted = (period: 'Minute' | 'Day', retryAfterSeconds?: number): WireError =>
  error(429, 'You exceeded your current quota, please check your plan and billing details.', [
    detail('QuotaFailure', { violations: [{ quotaId: `GenerateRequestsPer${period}PerProjectPerModel` }] }),
    ...(retryAfterSeconds === undefined ? [] : [detail('RetryInfo', { retryDelay: `${retryAfterSeconds}s` })]),
  ]);

export const geminiErrors: WireErrors = {
  plain: error,

  failure({ kind, retryAfterSeconds }, { tokens, limit }) {
    switch (kind) {
      case 'rate_limit':
        return exhausted('Minute', retryAfterSeconds);
      case 'overloaded':
        return error(503, 'The model is overloaded. Please try again later.');
      case 'quota':
        return exhausted('Day');
      case 'bad_key':
        return error(400, 'API key not valid. Please pass a valid API key.', [
          detail('ErrorInfo', { reason: 'API_KEY_INVALID', domain: 'googleapis.com' }),
        ]);
      case 'context_overflow':
        return error(400, `The input token count (${tokens}) exceeds the maximum number of tokens allowed (${limit}).`);
    }
  },
};
