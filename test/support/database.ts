import { randomUUID } from 'node:crypto';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import type { AguiOptions } from 'nestjs-agui';

export type TestDatabase = NonNullable<AguiOptions['database']>;

export const postgresUrl = process.env.DATABASE_URL;

/** An empty database: a schema of its own on Postgres, or else an embedded one. */
export function freshDatabase({ embedded = !postgresUrl } = {}): TestDatabase {
  const name = `${process.env.AGUI_TEST_SCHEMAS}_${randomUUID().slice(0, 8)}`;
  if (!embedded) return { url: postgresUrl, schema: name, migrate: true, poolSize: 5 };
  const scratch = process.env.AGUI_TEST_SCRATCH!;
  if (!postgresUrl) cpSync(join(scratch, 'template'), join(scratch, name, 'data'), { recursive: true });
  return { embedded: join(scratch, name) };
}

/** Runs one statement on Postgres, in the database's schema. */
export async function query(database: TestDatabase, text: string, values: unknown[] = []): Promise<any[]> {
  const client = new pg.Client({
    connectionString: database.url,
    options: database.schema && `-c search_path=${database.schema}`,
  });
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}
