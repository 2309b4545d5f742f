import { setImmediate } from 'node:timers/promises';
import { jest } from '@jest/globals';
import { AguiSettings } from '../config/options.js';
import { MemoryBudget } from './memory-budget.js';

const MB = 2 ** 20;
let budget: MemoryBudget;
let admitted: string[];
beforeEach(() => {
  const settings = new AguiSettings();
  settings.limits.inFlightBytes = 100 * MB;
  [budget, admitted] = [new MemoryBudget(settings), []];
});

function ask(userId: string, megabytes: number) {
  const account = budget.open({ tenant: '', userId });
  void account.reserve(megabytes * MB).then(() => admitted.push(`${userId}${megabytes}`));
  return account;
}

test("a user waits at their share, in order, while others and the user's small work go on", async () => {
  const [first] = [ask('a', 40), ask('a', 20), ask('a', 1), ask('b', 20), ask('a', 0.1)];
  await setImmediate();
  expect(admitted.toSorted()).toEqual(['a0.1', 'a40', 'b20']);
  first.release();
  await setImmediate();
  expect(admitted.slice(3)).toEqual(['a20', 'a1']);
});

test('when the process is full, room goes to the user who holds least', async () => {
  const [full, , , least] = [ask('a', 80), ask('b', 10), ask('b', 15), ask('c', 85)];
  await setImmediate();
  full.release();
  await setImmediate();
  expect(admitted).toEqual(['a80', 'b10', 'c85']);
  least.release();
  await setImmediate();
  expect(admitted.at(-1)).toBe('b15');
});

test('accounts that hold something and ask for more do not wait for each other', async () => {
  const accounts = [0, 1].map(() => budget.open({ tenant: '', userId: 'a' }));
  for (const account of accounts) account.hold(20 * MB);
  const growing = accounts.map((account) => account.reserve(20 * MB).then(() => account.release()));
  await expect(Promise.all(growing)).resolves.toHaveLength(2);
});

test('a wait that is too long ends in a 429, and leaves nothing counted', async () => {
  jest.useFakeTimers();
  const first = ask('a', 40);
  const waiting = budget.open({ tenant: '', userId: 'a' }).reserve(40 * MB);
  jest.advanceTimersByTime(30_000);
  jest.useRealTimers();
  await expect(waiting).rejects.toMatchObject({ code: 'too_many_bytes', status: 429 });
  first.release();
  ask('b', 500);
  await setImmediate();
  expect(admitted).toEqual(['a40', 'b500']);
});
