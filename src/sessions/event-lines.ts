/** Starts a line whose event begins like the one before it. An event itself starts with a brace. */
const REPEAT = '+';
const DELTA = '"delta":"';

/** All of an event that comes before its text. Empty if it is no delta. */
function headOf(json: string): string {
  const at = json.indexOf(DELTA);
  return at === -1 ? '' : json.slice(0, at + DELTA.length);
}

/** The line for a delta that differs from the event before it only in its text, which is given as JSON. */
export function repeatLine(textJson: string): string {
  return `${REPEAT}${textJson.slice(1)}}`;
}

export function isRepeat(line: string): boolean {
  return line[0] === REPEAT;
}

/**
 * Joins events, without the type and id that each delta repeats. It finds those that the journal has left whole, which
 * Postgres cannot compress once they are encrypted. Unlike compression, this makes no size depend on what the text says.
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
  return wholeEvents(text.split('\n'));
}

export function wholeEvents(lines: string[]): string[] {
  let whole = '';
  let head: string | undefined;
  return lines.map((line) => {
    if (isRepeat(line)) return (head ??= headOf(whole)) + line.slice(1);
    head = undefined;
    return (whole = line);
  });
}
