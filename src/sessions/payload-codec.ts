/** Starts a tag, which says how the rest is encoded. JSON never starts with it. */
const MARK = '\x01';
const QUOTED = `${MARK}json:`;

/** No encoded payload holds this character, so a store can join payloads with it. */
export const PAYLOAD_SEPARATOR = '\x1e';

function isStorable(text: string): boolean {
  return (
    text !== '' && text[0] !== MARK && !text.includes('\0') && !text.includes(PAYLOAD_SEPARATOR) && text.isWellFormed()
  );
}

/**
 * Every payload passes through here on its way to and from a table. The encoded text is never empty, and holds
 * nothing that Postgres refuses or changes. Nearly all text is stored as it is.
 */
export class PayloadCodec {
  encode(text: string): string;
  encode(text: string | undefined): string | undefined;
  encode(text: string | undefined): string | undefined {
    return text === undefined || isStorable(text) ? text : QUOTED + JSON.stringify(text);
  }

  decode(stored: string): string;
  decode(stored: string | null): string | undefined;
  decode(stored: string | null): string | undefined {
    if (stored?.[0] !== MARK) return stored ?? undefined;
    if (stored.startsWith(QUOTED)) return JSON.parse(stored.slice(QUOTED.length)) as string;
    const tag = /^.([\w-]{0,32})/.exec(stored)![1];
    throw new Error(`A stored payload has the unknown encoding "${tag}". A newer nestjs-agui may have written it.`);
  }

  encodeJson(value: unknown): string {
    return this.encode(JSON.stringify(value));
  }

  decodeJson<T>(stored: string): T {
    return JSON.parse(this.decode(stored)) as T;
  }
}
