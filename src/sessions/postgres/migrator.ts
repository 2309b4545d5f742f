import type { DataSource, EntityManager } from 'typeorm';
import { aguiMigrations } from '../../../migrations/index.js';
import { installedSchema, lockSchema, schemaPrefix, type SqlMigration } from '../../../migrations/sql-migration.js';
import { jobTablesSql } from './job-tables.js';

export const MIGRATIONS: SqlMigration[] = aguiMigrations.map((Migration) => new Migration());

export interface SchemaStatus {
  version: number;
  pending: SqlMigration[];
  /** False if a newer release changed the schema in a way that this one cannot read. */
  readable: boolean;
}

export function migrationSql(migrations: SqlMigration[], schema: string | undefined): string[] {
  return migrations.flatMap((migration) => migration.upSql(schemaPrefix(schema)));
}

export function createSchemaSql(schema: string): string {
  return `CREATE SCHEMA IF NOT EXISTS ${schemaPrefix(schema).slice(0, -1)}`;
}

export class Migrator {
  private readonly prefix: string;

  constructor(
    private readonly dataSource: DataSource,
    private readonly schema: string | undefined,
  ) {
    this.prefix = schemaPrefix(schema);
  }

  /** Rejects if the database could not hold every text. */
  async status(manager: EntityManager = this.dataSource.manager): Promise<SchemaStatus> {
    const [{ server_encoding: encoding }] = await manager.query<{ server_encoding: string }[]>('SHOW server_encoding');
    if (encoding !== 'UTF8') {
      throw new Error(
        `The database's encoding is ${encoding}, and nestjs-agui needs UTF8. Create one with ENCODING 'UTF8'.`,
      );
    }
    const { version, oldestReader } = await installedSchema(manager, this.schema);
    return {
      version,
      pending: MIGRATIONS.filter((migration) => migration.version > version),
      readable: oldestReader <= MIGRATIONS.length,
    };
  }

  async assertUsable(): Promise<void> {
    const { version, pending, readable } = await this.status();
    if (!readable) throw new Error(`The database has schema version ${version}, which needs a newer nestjs-agui.`);
    if (!pending.length) return;
    throw this.lacks("nestjs-agui's tables or their latest changes");
  }

  async assertJobsUsable(): Promise<void> {
    if ((await this.pendingJobSql()).length) throw this.lacks('the tables of nestjs-agui/workers');
  }

  /** Returns the migrations that it ran. */
  migrate(): Promise<SqlMigration[]> {
    return this.exclusively(async (manager, { pending }) => {
      // Even IF NOT EXISTS needs the right to create schemas, which the owner of an existing one may lack.
      const [found] = await manager.query<unknown[]>('SELECT FROM pg_namespace WHERE nspname = $1', [this.schema]);
      if (this.schema && !found) await manager.query(createSchemaSql(this.schema));
      for (const statement of migrationSql(pending, this.schema)) await manager.query(statement);
      return pending;
    });
  }

  /** Creates the workers' tables, if pg-boss is installed. False if there was nothing to do. */
  migrateJobs(): Promise<boolean> {
    return this.exclusively(async (manager) => {
      const statements = await this.pendingJobSql(manager);
      for (const statement of statements) await manager.query(statement);
      return statements.length > 0;
    });
  }

  pendingJobSql(manager: EntityManager = this.dataSource.manager): Promise<string[]> {
    return jobTablesSql((text, values) => manager.query(text, values), this.schema);
  }

  revert(): Promise<SqlMigration | undefined> {
    return this.exclusively(async (manager, { version }) => {
      if (version > MIGRATIONS.length)
        throw new Error(`Schema version ${version} is newer than this release can revert.`);
      const newest = MIGRATIONS.find((migration) => migration.version === version);
      for (const statement of newest?.downSql(this.prefix) ?? []) await manager.query(statement);
      return newest;
    });
  }

  private lacks(what: string): Error {
    const command = `npx nestjs-agui migrate${this.schema ? ` --schema ${this.schema}` : ''}`;
    return new Error(`The database lacks ${what}. Run "${command}", or set database.migrate.`);
  }

  /** Replicas that start together take turns. The wait lasts as long as the other's migration. */
  private exclusively<T>(work: (manager: EntityManager, status: SchemaStatus) => Promise<T>): Promise<T> {
    return this.dataSource.transaction('READ COMMITTED', async (manager) => {
      await manager.query('SET LOCAL statement_timeout = 0');
      await lockSchema(manager, this.schema);
      return work(manager, await this.status(manager));
    });
  }
}
