/** Starts a line whose event begins like the one before it. An event itself starts with a brace. */
const REPEAT = '+';
const DELTA = '"delta":"';

/** All of an event that comes before its text. Empty if it is no delta. */
function headOf(json: string): string {
  const at = json.indexOf(DELTA);
  return at === -1 ? '' : json.slice(0, at + DELTA.length);
}

/**
 * Joins events, without the type and id that each delta repeats. Postgres compresses those away in plain text, but
 * cannot once it is encrypted. Unlike compression, this makes no size depend on what the text says.
 */
export function joinCompactly(events: string[]): string {
  let head = '';
  const lines = events.map((json) => {
    if (head && json.slice(0, head.length) === head) return REPEAT + json.slice(head.length);
    head = headOf(json);
    return json;
  });
  return lines.join('\n');
}

/** Takes events that were joined in either way. */
export function splitEvents(text: string): string[] {
  let whole = '';
  let head: string | undefined;
  return text.split('\n').map((line) => {
    if (line[0] === REPEAT) return (head ??= headOf(whole)) + line.slice(1);
    head = undefined;
    return (whole = line);
  });
}
