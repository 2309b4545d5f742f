import pg from 'pg';
import type { MigrationInterface, QueryRunner } from 'typeorm';

/** What goes before a table's name: the quoted schema and a dot, or nothing. */
export function schemaPrefix(schema: string | undefined): string {
  return schema ? `${pg.escapeIdentifier(schema)}.` : '';
}

/** The newest row of `agui_schema`, or zeros if there is none. */
export async function installedSchema(
  runner: Pick<QueryRunner, 'query'>,
  schema: string | undefined,
): Promise<{ version: number; oldestReader: number }> {
  // Not to_regclass, whose cache can miss a table that another replica made while this one waited.
  const [found] = (await runner.query(
    `SELECT FROM pg_tables WHERE tablename = 'agui_schema' AND schemaname = ANY(coalesce($1, current_schemas(false)))`,
    [schema && [schema]],
  )) as unknown[];
  // As text, which an app's own type parsers leave alone.
  const newestFirst = `SELECT s.version::text, s.oldest_reader::text FROM ${schemaPrefix(schema)}agui_schema s
    ORDER BY s.version DESC`;
  const [newest] = found ? ((await runner.query(newestFirst)) as Record<string, string>[]) : [];
  return { version: Number(newest?.version ?? 0), oldestReader: Number(newest?.oldest_reader ?? 0) };
}

/** Makes migrations take turns. The lock is the transaction's, so it works behind a pooler. */
export async function lockSchema(runner: Pick<QueryRunner, 'query'>, schema: string | undefined): Promise<void> {
  await runner.query('SELECT pg_advisory_xact_lock(hashtext($1))', [`${schemaPrefix(schema)}agui_schema`]);
}

/**
 * A migration as plain SQL, so that it can be printed as well as run. Each records its version in
 * `agui_schema`, which is how the module's command and an app's own pipeline agree on what has run.
 */
export abstract class SqlMigration implements MigrationInterface {
  abstract readonly name: string;
  abstract readonly version: number;
  abstract upSql(prefix: string): string[];
  abstract downSql(prefix: string): string[];

  up(runner: QueryRunner): Promise<void> {
    return inTransaction(runner, (version, prefix) => (version < this.version ? this.upSql(prefix) : []));
  }

  down(runner: QueryRunner): Promise<void> {
    return inTransaction(runner, (version, prefix) => {
      if (version > this.version)
        throw new Error(`Revert schema ${version} first, with "npx nestjs-agui migrate revert".`);
      return version === this.version ? this.downSql(prefix) : [];
    });
  }
}

/** An app's pipeline may run without a transaction. If it has one, this is a savepoint in it. */
function inTransaction(runner: QueryRunner, statements: (version: number, prefix: string) => string[]): Promise<void> {
  const { schema } = runner.connection.options as { schema?: string };
  return runner.manager.transaction(async (manager) => {
    await lockSchema(manager, schema);
    const { version } = await installedSchema(manager, schema);
    for (const statement of statements(version, schemaPrefix(schema))) await manager.query(statement);
  });
}
