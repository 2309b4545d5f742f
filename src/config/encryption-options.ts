import { IsObject, IsOptional, IsString } from 'class-validator';

/** As `current`, it reads what is encrypted and writes plain. A rollout that turns encryption on or off needs that. */
export const NO_KEY = 'none';

export const KEY_BYTES = 32;
const KEY_ID = /^[\w-]{1,32}$/;
/** Node's decoder skips what is not base64, so a passphrase could otherwise pass for a key. */
const BASE64 = /^\s*[\w+/-]+=*\s*$/;

export class EncryptionOptions {
  /** By id, each 32 random bytes in base64. */
  @IsOptional() @IsObject() keys?: Record<string, string>;
  /** The id of the key that new values are encrypted with. */
  @IsOptional() @IsString() current?: string;
}

function isKey(value: unknown): boolean {
  return typeof value === 'string' && BASE64.test(value) && Buffer.from(value, 'base64').length === KEY_BYTES;
}

/** What is wrong with options that the app gave. No message repeats a value that might be a key. */
export function encryptionProblems({ keys = {}, current = '' }: EncryptionOptions): string[] {
  const ids = Object.keys(keys);
  if (!ids.length) return ['encryption.keys must hold at least one key; leave encryption out to store plain text'];
  if (!ids.every((id) => KEY_ID.test(id) && id !== NO_KEY)) {
    return [`each id in encryption.keys must be 1 to 32 letters, digits, "-" or "_", and not "${NO_KEY}"`];
  }
  const problems = ids
    .filter((id) => !isKey(keys[id]))
    .map((id) => `encryption.keys.${id} must be ${KEY_BYTES} bytes in base64, as from "openssl rand -base64 32"`);
  if (![...ids, NO_KEY].includes(current)) problems.push(`encryption.current must be one of ${ids.join(', ')}`);
  return problems;
}
