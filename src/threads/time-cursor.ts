/** The cursor of a list that is ordered by a time and a UUID. */
export const TIME_AND_ID = /^\d{1,14}-[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

export function timeCursor(time: string, id: string): string {
  return `${Date.parse(time)}-${id}`;
}

/** The cursor must match `TIME_AND_ID`. */
export function parseTimeCursor(cursor: string): [time: string, id: string] {
  const [, time, id] = /^(\d+)-(.*)/.exec(cursor)!;
  return [new Date(Number(time)).toISOString(), id];
}
