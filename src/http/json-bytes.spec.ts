import { createHash } from 'node:crypto';
import { parseBoundedJson } from '../protocol/json-limits.js';
import { parseJsonBytes } from './json-bytes.js';

const limits = { jsonDepth: 4, jsonValues: 10 };
const long = 'QUJD'.repeat(150_000);

function outcomeOf(parse: () => unknown) {
  try {
    return createHash('sha1').update(JSON.stringify(parse())).digest('hex');
  } catch (error) {
    return (error as Error).message;
  }
}

test.each(
  Object.entries({
    'a file': `{"a":"${long}"}`,
    'a file alone': `"${long}"`,
    'two files beside text that is not ASCII': `["${long}","你好","data:image/png;base64,${long}=="]`,
    'a long key': `{"${long}":1}`,
    'a key that comes twice': `{"a":"${long}","a":1}`,
    'the key __proto__': `{"__proto__":"${long}"}`,
    'an escaped quote before it': `["say \\"${long}"]`,
    'an escape in it': `["${long}\\/\\n${long}"]`,
    'an accent in it': `["${long}é"]`,
    'a raw line break in it': `["${long}\n${long}"]`,
    'long space between strings': `["a",${' '.repeat(long.length)}"b"]`,
    'a mistake after it': `["${long}",]`,
    'no end': `["${long}`,
    'too deep a value after it': `["${long}",[[[[]]]]]`,
    'too many values after it': `["${long}"${',1'.repeat(10)}]`,
  }),
)('a large body with %s is read as its whole text would be', (_, text) => {
  const expected = outcomeOf(() => parseBoundedJson(text, limits));
  expect(outcomeOf(() => parseJsonBytes(Buffer.from(text), 'utf-8', limits))).toBe(expected);
});

test('a large body may start with a byte order mark, and must be valid UTF-8', () => {
  const parse = (...parts: Buffer[]) => outcomeOf(() => parseJsonBytes(Buffer.concat(parts), 'utf-8', limits));
  expect(parse(Buffer.from(`\uFEFF["${long}"]`))).toBe(outcomeOf(() => [long]));
  expect(parse(Buffer.from(`["${long}","`), Buffer.from([0xff]), Buffer.from('"]'))).toContain('not valid text');
});
