import assert from 'node:assert/strict';

/** Compares as JSON. In a sandbox such as Jest's, what Node itself made has other prototypes than a literal. */
export function assertSame(actual: unknown, expected: unknown): void {
  assert.deepEqual(JSON.parse(JSON.stringify([actual])), JSON.parse(JSON.stringify([expected])));
}
