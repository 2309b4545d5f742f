import { jest } from '@jest/globals';
import { runToolOnce } from 'nestjs-agui/client';

// The browser suite runs this over real tabs and locks. These are the cases that the example's tool cannot show.

/** Like the browser's, it lists its items as properties. */
class MemoryStorage {
  getItem(key: string) {
    return this[key] ?? null;
  }
  setItem(key: string, value: string) {
    this[key] = value;
  }
  removeItem(key: string) {
    delete this[key];
  }
}

let page: { localStorage: MemoryStorage; sessionStorage: MemoryStorage };
beforeEach(() => {
  page = { localStorage: new MemoryStorage(), sessionStorage: new MemoryStorage() };
  Object.assign(globalThis, { window: Object.assign(page, { navigator: {} }) });
});
afterEach(() => jest.restoreAllMocks());

const never = () => new Promise(() => {});

it.each([
  [false, expect.stringContaining('Outcome unknown')],
  [true, 'again'],
])('after a reload during the tool, with idempotent %s', async (idempotent, content) => {
  void runToolOnce('call', never, { idempotent });
  expect(await runToolOnce('call', () => 'again', { idempotent })).toMatchObject({ content });
});

it('keeps no result of a tool that gave up on its signal', async () => {
  const stop = new AbortController();
  const options = { idempotent: true, signal: stop.signal };
  const giveUp = () => {
    stop.abort();
    stop.signal.throwIfAborted();
  };
  await expect(runToolOnce('call', giveUp, options)).rejects.toMatchObject({ name: 'AbortError' });
  expect(await runToolOnce('call', () => undefined, { idempotent: true })).toEqual({ content: 'Done.' });
});

it('gives the result although the storage is full', async () => {
  jest.spyOn(MemoryStorage.prototype, 'setItem').mockImplementation(() => {
    throw new DOMException('Full.', 'QuotaExceededError');
  });
  expect(await runToolOnce('call', () => ({ ok: true }))).toEqual({ content: '{"ok":true}' });
});

it("forgets old calls, and leaves the app's own items", async () => {
  page.localStorage.setItem('volume', '3');
  await runToolOnce('old', () => 'secret');
  jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 31 * 24 * 60 * 60_000);
  await runToolOnce('new', () => 'secret');
  expect(page.localStorage).toEqual({ volume: '3', 'nestjs-agui.tool.new': String(Date.now()) });
});
