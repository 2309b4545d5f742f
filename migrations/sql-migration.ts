import pg from 'pg';
import type { MigrationInterface, QueryRunner } from 'typeorm';

/** What goes before a table's name: the quoted schema and a dot, or nothing. */
export function schemaPrefix(schema: string | undefined): string {
  return schema ? `${pg.escapeIdentifier(schema)}.` : '';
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

  async up(runner: QueryRunner): Promise<void> {
    for (const statement of this.upSql(prefixOf(runner))) await runner.query(statement);
  }

  async down(runner: QueryRunner): Promise<void> {
    for (const statement of this.downSql(prefixOf(runner))) await runner.query(statement);
  }
}

function prefixOf(runner: QueryRunner): string {
  return schemaPrefix((runner.connection.options as { schema?: string }).schema);
}
