import { fingerprint, hasCharacter } from './long-text.js';

const SLICE = 2 ** 16;
const base64 = 'QUJD'.repeat(SLICE / 2 + 5);
const withCharacter = (character: string, at: number) => base64.slice(0, at) + character + base64.slice(at + 1);

test('hasCharacter agrees with the pattern, for any character in any place', () => {
  const pattern = /[^\w+/=-]/;
  // The last three have the low byte of a letter.
  const characters = [...Array(256).keys(), 0x141, 0x4e41, 0xd841].map((code) => String.fromCharCode(code));
  for (const at of [0, 1, SLICE - 2, SLICE - 1, SLICE, base64.length - 1]) {
    const found = characters.filter((character) => hasCharacter(withCharacter(character, at), pattern));
    expect(found).toEqual(characters.filter((character) => pattern.test(character)));
  }
});

test('a fingerprint depends on every character, and not on how the string is held', () => {
  const texts = [base64, ...['A', 'Ł', 'é'].flatMap((each) => [0, SLICE + 1].map((at) => withCharacter(each, at)))];
  expect(new Set(texts.map(fingerprint)).size).toBe(texts.length);
  expect(texts.map((text) => fingerprint(`Ł${text}`.slice(1)))).toEqual(texts.map(fingerprint));
});
