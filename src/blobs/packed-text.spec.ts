import { randomBytes } from 'node:crypto';
import fc from 'fast-check';
import { isPacked, pack, unpack } from './packed-text.js';

const base64 = randomBytes(30_000).toString('base64');
const prose = 'a "b"\n'.repeat(50_000);

async function packed(text: string) {
  const blobs: Buffer[] = [];
  const result = await pack(
    text,
    () => false,
    async ({ value, encoding }) => String(blobs.push(Buffer.from(value, encoding)) - 1),
  );
  const read = async ({ blob, encoding }: any) => blobs[blob].toString(encoding);
  return { result, blobs, whole: isPacked(result) ? await unpack(result, read, '') : result };
}

test('any text comes back exactly', async () => {
  const piece = fc.constantFrom(
    base64,
    JSON.stringify(prose),
    prose,
    ...'\0"\\=AB,é'.split(''),
    '\\n',
    '\ud800',
    'B==',
  );
  const property = fc.asyncProperty(fc.array(piece, { maxLength: 6 }), async (pieces) => {
    const text = pieces.join('');
    return (await packed(text)).whole === text;
  });
  await fc.assert(property, { seed: 15, numRuns: 100 });
});

test('a file is the same bytes in a data URL and in JSON inside JSON', async () => {
  const { result, blobs } = await packed(
    JSON.stringify([`data:a/b;base64,${base64}`, JSON.stringify({ base64 }), prose]),
  );
  expect(result.length).toBeLessThan(400);
  expect(blobs.map((blob, at) => blob.toString(at < 2 ? 'base64' : 'utf8'))).toEqual([base64, base64, prose]);
});

test('a file that is left out takes its content block with it', async () => {
  const file = { type: 'image_url', image_url: { url: `data:image/png;base64,${base64}` }, note: '}' };
  const { result } = await packed(
    JSON.stringify({ content: [{ type: 'text', text: 'hi' }, file, file], base64, prose }),
  );
  const line = { type: 'text', text: 'gone' };
  expect(JSON.parse(await unpack(result, () => undefined, 'gone'))).toEqual({
    content: [{ type: 'text', text: 'hi' }, line, line],
    base64: 'gone',
    prose: 'gone',
  });
});
