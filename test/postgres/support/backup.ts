import { query, type TestDatabase } from '../../support/database.js';

/**
 * Copies a schema's rows and sequences. The function that it returns puts them back in one transaction, which is what
 * an app sees of a restore, or of a failover to a standby that lagged. The chaos run does both with a real server.
 */
export async function backUp(database: TestDatabase) {
  const tables = await query(
    database,
    "SELECT tablename AS name FROM pg_tables WHERE schemaname = current_schema() AND tablename LIKE 'agui%'",
  );
  const sequences = await query(
    database,
    'SELECT sequencename AS name, last_value AS value FROM pg_sequences WHERE schemaname = current_schema()',
  );
  const forEach = (statement: (name: string) => string) => tables.map(({ name }) => `${statement(name)};`).join('');
  await query(
    database,
    `SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;
    ${forEach((name) => `DROP TABLE IF EXISTS saved_${name}; CREATE TABLE saved_${name} AS TABLE ${name}`)}`,
  );
  const restore = `SET LOCAL session_replication_role = replica;
    ${forEach((name) => `DELETE FROM ${name}; INSERT INTO ${name} OVERRIDING SYSTEM VALUE TABLE saved_${name}`)}
    ${sequences.map(({ name, value }) => `SELECT setval('${name}', ${value ?? 1}, ${value !== null});`).join('')}`;
  return () => query(database, restore);
}
