import { remoteLimits } from './options.js';

test('an option replaces its default, unless it is undefined', () => {
  expect(remoteLimits({ maxRequests: 3, idleTimeoutMs: undefined })).toEqual({ ...remoteLimits(), maxRequests: 3 });
});

test('a misspelt option is named beside the right ones', () => {
  expect(() => remoteLimits({ idleTimeout: 5 } as never)).toThrow(/"idleTimeout".*idleTimeoutMs/);
});

test.each([0, -1, 1.5, NaN, Infinity, 2 ** 31, '5'])('a timeout of %p is refused', (value) => {
  expect(() => remoteLimits({ idleTimeoutMs: value as number })).toThrow(/"idleTimeoutMs" must be a whole number/);
});
