import { parseItems, plainJson, stringifyItems } from './native-items.js';

const stored = (value: unknown) => parseItems(stringifyItems(value));

test('bytes and dates come back as such', () => {
  const at = new Date('2026-03-01T10:00:00Z');
  const bytes = new Uint8Array([9, 0, 255, 9]).subarray(1, 3);
  expect(stored([{ at, bytes }])).toEqual([{ at, bytes: Buffer.from([0, 255]) }]);
  expect(plainJson({ at, bytes })).toEqual({ at: '2026-03-01T10:00:00.000Z', bytes: 'AP8=' });
});

test('a cycle is cut, and a value that is only used twice is not', () => {
  const customer: any = { name: 'Ada' };
  const order = { customer, payer: customer };
  customer.orders = [order];
  const cut = { name: 'Ada', orders: ['[Circular]'] };
  expect(stored(order)).toEqual({ customer: cut, payer: cut });
});

test('maps, sets, big integers and URLs stay readable', () => {
  const value = [new Map([['a', 1n]]), new Set([2]), new URL('https://example.com/')];
  expect(stored(value)).toEqual([{ a: '1' }, [2], 'https://example.com/']);
});

test('data that looks like stored bytes stays data', () => {
  const lookalike = JSON.parse(stringifyItems(Buffer.from('x')));
  expect(stored({ lookalike })).toEqual({ lookalike });
});
