import { retryAfter } from '../http.js';
import type { WireError, WireErrors } from '../model.js';

export const openAiError = (status: number, type: string | null, code: string | null, message: string): WireError => ({
  status,
  body: { error: { message, type, param: null, code } },
});

export const openAiErrors: WireErrors = {
  plain: (status, message) =>
    openAiError(status, status < 500 ? 'invalid_request_error' : 'server_error', null, message),

  failure({ kind, retryAfterSeconds }, { tokens, limit }) {
    switch (kind) {
      case 'rate_limit':
        return {
          ...openAiError(429, 'tokens', 'rate_limit_exceeded', 'Rate limit reached on tokens per min (TPM).'),
          headers: retryAfter(retryAfterSeconds),
        };
      case 'overloaded':
        return openAiError(
          503,
          'server_error',
          'server_is_overloaded',
          'Our servers are currently overloaded. Please try again later.',
        );
      case 'quota':
        return openAiError(
          429,
          'insufficient_quota',
          'insufficient_quota',
          'You exceeded your current quota, please check your plan and billing details.',
        );
      case 'bad_key':
        return openAiError(401, 'invalid_request_error', 'invalid_api_key', 'Incorrect API key provided.');
      case 'context_overflow':
        return openAiError(
          400,
          'invalid_request_error',
          'context_length_exceeded',
          `This model's maximum context length is ${limit} tokens. However, your messages resulted in ${tokens} tokens.`,
        );
    }
  },
};
