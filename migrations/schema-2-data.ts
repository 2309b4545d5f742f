// How schema 2 converts the JSON of schema 1. Like the migration that uses it, this never changes once released.

/** The texts that release 0.1.0 gave to calls that did not succeed, by how they start. */
const CALL_STATUSES = {
  'Outcome unknown: ': 'unknown',
  'Not answered: ': 'not_run',
  'Not run: ': 'not_run',
  'Error: ': 'failed',
  'Invalid arguments: ': 'failed',
  'There is no tool ': 'failed',
  'An error occurred while running the tool': 'failed',
};

const RENAMED_KEYS = {
  input: 'messages',
  output: 'messages',
  request: 'requestDigest',
  sent: 'originalDigests',
  resent: 'resentEvents',
  state: 'stateDigest',
};

export function conversionFunctions(s: string): string[] {
  const statuses = Object.entries(CALL_STATUSES).map(
    ([start, status]) => `WHEN starts_with(content, '${start}') THEN '${status}'`,
  );
  const names = Object.entries(RENAMED_KEYS).map(([old, name]) => `WHEN '${old}' THEN '${name}'`);
  return [
    // JSON operators fail on a document that has an escaped NUL or lone surrogate anywhere. So every \u is masked
    // first, after the tildes that the mask uses and the escaped backslashes that could stand before a plain u.
    `CREATE FUNCTION ${s}agui_mask(document json) RETURNS json LANGUAGE sql IMMUTABLE AS $f$
  SELECT replace(replace(replace(document::text, '~', '~0'), repeat(chr(92), 2), '~1'), chr(92) || 'u', '~2')::json
$f$`,
    `CREATE FUNCTION ${s}agui_unmask(document json) RETURNS text LANGUAGE sql IMMUTABLE AS $f$
  SELECT replace(replace(replace(document::text, '~2', chr(92) || 'u'), '~1', repeat(chr(92), 2)), '~0', '~')
$f$`,
    `CREATE FUNCTION ${s}agui_with_key(document json, name text, content json) RETURNS json LANGUAGE plpgsql AS $f$
BEGIN
  RETURN (SELECT json_object_agg(key, value) FROM (
    SELECT key, value FROM json_each(CASE WHEN json_typeof(document) = 'object' THEN document END) WHERE key <> name
    UNION ALL SELECT name, content) entries);
END $f$`,
    // An agent that asks for its own approvals may word a denial as it likes, so the decision counts before the text.
    `CREATE FUNCTION ${s}agui_with_call_status(message json, refused text[]) RETURNS json LANGUAGE plpgsql AS $f$
DECLARE
  content text := CASE WHEN message->>'role' = 'tool' THEN message->>'content' END;
  status text := CASE
    WHEN message->>'role' = 'tool' AND message->>'toolCallId' = ANY (refused) THEN 'not_run'
    ${statuses.join('\n    ')}
  END;
BEGIN
  IF status IS NULL THEN RETURN message; END IF;
  RETURN ${s}agui_with_key(message, 'metadata', ${s}agui_with_key(message->'metadata', 'callStatus', to_json(status)));
END $f$`,
    `CREATE FUNCTION ${s}agui_convert(document json, opening json, closing json) RETURNS text LANGUAGE plpgsql AS $f$
DECLARE
  event json := ${s}agui_mask(closing);
  result json := CASE WHEN event->>'type' = 'RUN_FINISHED' THEN event->'result' END;
  refused text[] := ARRAY(
    SELECT entry->'interrupt'->>'toolCallId'
    FROM json_array_elements(CASE WHEN strpos(opening::text, '"interrupts"') > 0
      THEN ${s}agui_mask(opening)->'interrupts' END) entry
    WHERE entry->'interrupt'->>'reason' = 'tool_call' AND entry->'answer' IS NOT NULL
      AND (entry->'answer'->>'status' = 'cancelled' OR (entry->'answer'->'payload'->'approved')::text = 'false'));
  converted json;
BEGIN
  SELECT json_object_agg(
    CASE key ${names.join(' ')} ELSE key END,
    CASE WHEN key IN ('input', 'output') AND strpos(value::text, '"tool"') > 0 THEN (
      SELECT json_agg(${s}agui_with_call_status(message, refused) ORDER BY place)
      FROM json_array_elements(value) WITH ORDINALITY AS m(message, place)
    ) ELSE value END
  ) INTO converted FROM json_each(${s}agui_mask(document)) WHERE key <> 'interrupts';
  IF result IS NOT NULL THEN converted := ${s}agui_with_key(converted, 'result', result); END IF;
  RETURN ${s}agui_unmask(converted);
END $f$`,
  ];
}

export function dropConversionFunctions(s: string): string {
  const names = ['convert', 'with_call_status', 'with_key', 'unmask', 'mask'];
  return `DROP FUNCTION ${names.map((name) => `${s}agui_${name}`).join(', ')}`;
}

/**
 * In schema 1, each run lists the interrupts that were unsettled when it began and when it ended. This reads the
 * history of each interrupt from those lists, and makes one row of it.
 */
export function moveInterrupts(s: string): string {
  return `WITH listings AS MATERIALIZED (
  SELECT r.thread, r.seq, r.started_at, side.at_end, e.place, e.entry, e.entry->'interrupt'->>'id' AS id,
    e.entry->'answer' AS answer, e.entry->>'started' = 'true' AS started, side.at_end OR r.ending IS NULL AS latest
  FROM ${s}agui_runs r,
    LATERAL (VALUES (false, r.opening), (true, r.ending)) AS side(at_end, document),
    json_array_elements(CASE WHEN strpos(side.document::text, '"interrupts"') > 0
      THEN ${s}agui_mask(side.document)->'interrupts' END) WITH ORDINALITY AS e(entry, place)
), histories AS (
  SELECT DISTINCT ON (thread, id) thread, seq, place, entry, at_end,
    first_value(answer) OVER answers AS answer,
    min(seq) FILTER (WHERE answer IS NOT NULL) OVER answers AS answered_by,
    max(seq) FILTER (WHERE started) OVER answers AS resumed_by,
    max(seq) FILTER (WHERE latest) OVER answers AS left_open_by
  FROM listings
  WINDOW answers AS (PARTITION BY thread, id ORDER BY listings.answer IS NULL, seq, at_end
    ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
  ORDER BY thread, id, at_end DESC, seq
), judged AS (
  SELECT h.*, t.user_id, coalesce(answer->>'expired' = 'true', false) AS expired,
    CASE WHEN resumed_by IS NULL AND left_open_by < t.last_seq THEN left_open_by + 1 END AS superseded_by
  FROM histories h, LATERAL (SELECT user_id, last_seq FROM ${s}agui_threads WHERE id = h.thread LIMIT 1) t
  WHERE at_end
)
INSERT INTO ${s}agui_interrupts
  (thread, seq, ordinal, status, request, answer, decided_by, decided_at, resumed_by, changed_by)
SELECT thread, seq, row_number() OVER (PARTITION BY thread, seq ORDER BY place) - 1,
  CASE
    WHEN superseded_by IS NOT NULL THEN 'superseded'
    WHEN answer IS NULL THEN 'pending'
    WHEN expired THEN 'expired'
    WHEN answer->>'status' = 'cancelled' THEN 'cancelled'
    WHEN entry->'interrupt'->>'reason' = 'tool_call'
      OR (entry->'continuation'->>'kind' IN ('tool', 'framework-tool') AND entry->'continuation'->'asked' IS NULL)
      THEN CASE WHEN (answer->'payload'->'approved')::text = 'true' THEN 'approved' ELSE 'denied' END
    ELSE 'answered'
  END,
  ${s}agui_unmask(json_build_object(
    'interrupt', entry->'interrupt', 'agent', entry->'agent', 'continuation', entry->'continuation')),
  CASE WHEN NOT expired THEN ${s}agui_unmask(answer) END,
  CASE WHEN NOT expired AND answer IS NOT NULL THEN user_id END,
  (SELECT started_at FROM ${s}agui_runs WHERE thread = j.thread AND seq = coalesce(j.answered_by, j.superseded_by)),
  resumed_by,
  greatest(seq, answered_by, resumed_by, superseded_by)
FROM judged j`;
}
