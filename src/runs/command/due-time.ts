import { types } from 'node:util';
import { z } from 'zod/v4';
import { refusal } from '../../protocol/errors.js';
import type { StartOptions } from './run-command.js';

const ZONED_TIME = z.iso.datetime({ offset: true });

/** When a background run is due, if not at once. */
export function timeOf(at: StartOptions['at']): Date | undefined {
  if (at === undefined || at === null) return undefined;
  // A plus sign that was not escaped in a URL arrives as a space.
  const text =
    typeof at === 'string'
      ? at
          .trim()
          .toUpperCase()
          .replace(/(?<=:\d\d(?:\.\d+)?) (?=\d\d:\d\d$)/, '+')
      : undefined;
  const time = text === undefined ? at : ZONED_TIME.safeParse(text).success && new Date(text);
  if (types.isDate(time) && time.getUTCFullYear() >= 1970 && time.getUTCFullYear() < 2200) return time;
  throw refusal('invalid_input', 'at: expected a time with its zone, such as 2030-01-31T09:00:00Z.');
}
