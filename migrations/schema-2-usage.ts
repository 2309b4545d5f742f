import pg from 'pg';

const COUNTS = ['cached_input_tokens', 'cache_write_input_tokens', 'reasoning_tokens'];

/** A record now stands for one model call. Each record of schema 1 stands for a whole run, and names no model. */
export function extendUsage(s: string): string[] {
  return [
    `ALTER TABLE ${s}agui_usage
  ALTER id DROP DEFAULT,
  ALTER id TYPE uuid USING gen_random_uuid(),
  ADD run uuid NOT NULL DEFAULT gen_random_uuid(),
  ADD provider text NOT NULL DEFAULT '',
  ADD model text NOT NULL DEFAULT '',
  ${COUNTS.map((column) => `ADD ${column} bigint NOT NULL DEFAULT 0`).join(',\n  ')},
  ADD estimated boolean NOT NULL DEFAULT false`,
    `ALTER TABLE ${s}agui_usage ALTER run DROP DEFAULT`,
    `DROP SEQUENCE ${s}agui_usage_id_seq`,
  ];
}

export function reduceUsage(s: string): string[] {
  const next = `nextval(${pg.escapeLiteral(`${s}agui_usage_id_seq`)})`;
  return [
    `CREATE SEQUENCE ${s}agui_usage_id_seq OWNED BY ${s}agui_usage.id`,
    `ALTER TABLE ${s}agui_usage ALTER id TYPE bigint USING ${next}, ALTER id SET DEFAULT ${next},
  ${['run', 'provider', 'model', ...COUNTS, 'estimated'].map((column) => `DROP ${column}`).join(', ')}`,
  ];
}
