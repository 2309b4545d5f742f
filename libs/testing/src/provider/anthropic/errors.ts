import { retryAfter } from '../http.js';
import type { WireError, WireErrors } from '../model.js';

const TYPES: Record<number, string> = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  403: 'permission_error',
  404: 'not_found_error',
  429: 'rate_limit_error',
  529: 'overloaded_error',
};

const error = (status: number, message: string): WireError => ({
  status,
  body: { type: 'error', error: { type: TYPES[status] ?? 'api_error', message } },
});

export const anthropicErrors: WireErrors = {
  plain: error,

  failure({ kind, retryAfterSeconds }, { tokens, limit }) {
    switch (kind) {
      case 'rate_limit':
        return {
          ...error(429, 'This request would exceed the rate limit for your organization.'),
          headers: retryAfter(retryAfterSeconds),
        };
      case 'overloaded':
        return error(529, 'Overloaded');
      case 'quota':
        return error(400, 'Your credit balance is too low to access the Anthropic API.');
      case 'bad_key':
        return error(401, 'invalid x-api-key');
      case 'context_overflow':
        return error(400, `prompt is too long: ${tokens} tokens > ${limit} maximum`);
    }
  },
};
