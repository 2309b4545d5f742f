import { rm } from 'node:fs/promises';
import pg from 'pg';

export default async function tearDown() {
  const { AGUI_TEST_SCRATCH, AGUI_TEST_SCHEMAS, DATABASE_URL } = process.env;
  await rm(AGUI_TEST_SCRATCH, { recursive: true, force: true });
  if (!DATABASE_URL) return;
  const client = new pg.Client(DATABASE_URL);
  await client.connect();
  const { rows } = await client.query('SELECT nspname FROM pg_namespace WHERE starts_with(nspname, $1)', [
    AGUI_TEST_SCHEMAS,
  ]);
  for (const { nspname } of rows) await client.query(`DROP SCHEMA ${pg.escapeIdentifier(nspname)} CASCADE`);
  await client.end();
}
