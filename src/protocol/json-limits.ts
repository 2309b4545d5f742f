import { refusal } from './errors.js';

export interface JsonLimits {
  jsonDepth: number;
  jsonValues: number;
}

const [QUOTE, BACKSLASH, COMMA, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\,[]{}');

/** Parses JSON, after a scan that refuses a text whose parsing would cost far more than its size suggests. */
export function parseBoundedJson(text: string, limits: JsonLimits): unknown {
  let depth = 0;
  let values = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = endOfString(text, at);
    else if (code === CLOSE_ARRAY || code === CLOSE_OBJECT) depth--;
    else if (code === OPEN_ARRAY || code === OPEN_OBJECT || code === COMMA) {
      if (code !== COMMA && ++depth > limits.jsonDepth) {
        throw refusal(
          'limit_exceeded',
          `body: nested deeper than limits.jsonDepth (${limits.jsonDepth}) at position ${at}.`,
        );
      }
      if (++values > limits.jsonValues) {
        throw refusal('limit_exceeded', `body: holds more values than limits.jsonValues (${limits.jsonValues}).`);
      }
    }
  }
  try {
    return JSON.parse(text);
  } catch (error) {
    throw refusal('invalid_json', `body: not valid JSON (${(error as Error).message}).`);
  }
}

/** Far below the depth at which serialising a value overflows the stack. */
const STORABLE: JsonLimits = { jsonDepth: 512, jsonValues: Infinity };

/** A JSON copy, or `undefined` if the value is too deep to be stored safely. */
export function boundedCopy(value: unknown): unknown {
  const text = JSON.stringify(value);
  try {
    return parseBoundedJson(text, STORABLE);
  } catch {
    return undefined;
  }
}

/** Where the JSON string that opens at `start` closes, or the end of the text. */
export function endOfString(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let escapes = 0;
    while (text.charCodeAt(at - escapes - 1) === BACKSLASH) escapes++;
    if (escapes % 2 === 0) return at;
  }
  return text.length;
}
