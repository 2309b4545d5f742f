import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CreateAguiTables1798761600000 } from '../../migrations/1798761600000-create-agui-tables.js';
import { freshDatabase, query, type TestDatabase } from '../support/database.js';

const fixture = (name: string) => readFileSync(new URL(`fixtures/${name}`, import.meta.url), 'utf8');

/** What the release answered, under the names that `readAll` gives. */
export const released: Record<string, any> = Object.fromEntries(
  fixture('answers.jsonl')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line)),
);

// In a process of its own, which gives PGlite's memory back.
const RUN_IN_FOLDER = `
  const database = await require('@electric-sql/pglite').PGlite.create(process.argv[1]);
  await database.exec(fs.readFileSync(0, 'utf8'));
  await database.close();`;

/** A database as the release left it: its schema and its rows. */
export async function releasedDatabase(): Promise<TestDatabase> {
  const database = freshDatabase();
  const sql = [
    ...new CreateAguiTables1798761600000().upSql(''),
    fixture('rows.sql'),
    // The killed replica's lease is over, whatever this machine's clock says.
    `UPDATE agui_runs SET lease_expires_at = now() - interval '1 minute' WHERE status = 'running'`,
  ].join(';\n');
  if (database.embedded) {
    const program = `(async () => {${RUN_IN_FOLDER}})()`;
    execFileSync(process.execPath, ['-e', program, join(database.embedded, 'data')], { input: sql });
  } else await query(database, `CREATE SCHEMA ${database.schema}; ${sql}`);
  return database;
}
