/**
 * SQL that makes a write of more than `bytes` outlast the `statement_timeout`, if there is one. Without it, whether a
 * large write times out would depend on the machine.
 */
export function slowDownLargeWrites(bytes: number) {
  const trigger = (table: string) => `
    CREATE TRIGGER slow BEFORE INSERT OR UPDATE ON ${table} FOR EACH ROW
    WHEN (current_setting('statement_timeout') <> '0' AND pg_column_size(NEW.*) > ${bytes})
    EXECUTE FUNCTION slow_write();`;
  return `CREATE FUNCTION slow_write() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(60); RETURN NEW; END';
    ${trigger('agui_events')} ${trigger('agui_runs')}`;
}
