import { resolve } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { Logger } from '@nestjs/common';
import pg from 'pg';
import { parseIntoClientConfig } from 'pg-connection-string';
import { DataSource, type EntityManager } from 'typeorm';
import { schemaPrefix } from '../../../migrations/sql-migration.js';
import type { EncryptionOptions } from '../../config/encryption-options.js';
import type { DatabaseOptions } from '../../config/options.js';
import { Keyring } from '../../encryption/keyring.js';
import { EmbeddedDatabase } from './embedded.js';
import { EmbeddedVacuum } from './embedded-vacuum.js';
import { EntitySource } from './entity-source.js';
import { KeyRegistry } from './key-registry.js';
import { Migrator } from './migrator.js';
import { Sql } from './sql.js';
import { Wakeups } from './wakeups.js';

const CONNECT_TIMEOUT_MS = 5000;
const CLOSE_WAIT_MS = 1000;
/** Without it, a connection that died silently would hold its batch for ever. */
const STATEMENT_TIMEOUT_MS = 10_000;

/** Given both, the driver would let the URL's TLS parameters replace `ssl`. Here they add up, and `ssl` wins. */
function connectionConfig(url: string | undefined, ssl: pg.ClientConfig['ssl']): pg.ClientConfig {
  if (!url || !ssl) return { connectionString: url, ssl };
  const config = parseIntoClientConfig(url);
  // The driver hides `key` from a spread, in options that another pool has used.
  const given = ssl === true ? {} : { ...ssl, ...(ssl.key && { key: ssl.key }) };
  return { ...config, ssl: { ...(typeof config.ssl === 'object' && config.ssl), ...given } };
}

export function postgresDataSource({ url, poolSize, ssl }: Partial<DatabaseOptions>): DataSource {
  return new DataSource({
    type: 'postgres',
    driver: pg,
    poolSize,
    applicationName: 'nestjs-agui',
    connectTimeoutMS: CONNECT_TIMEOUT_MS,
    installExtensions: false,
    extra: { keepAlive: true, ...connectionConfig(url, ssl as pg.ClientConfig['ssl']) },
  });
}

/** The module's connection: its own to Postgres, the app's, or the embedded database. */
export class Database {
  readonly sql: Sql;
  readonly wakeups: Wakeups;
  readonly keys: KeyRegistry;
  /** Builds statements from the module's entities. It has no transactions. */
  entities!: EntityManager;
  readonly schema?: string;
  private readonly pool: pg.Pool;
  private readonly migrator: Migrator;

  private constructor(
    private readonly dataSource: DataSource,
    private readonly options: DatabaseOptions,
    readonly keyring: Keyring,
    private readonly embedded?: EmbeddedDatabase,
  ) {
    const schema = (this.schema = options.schema ?? (dataSource.options as { schema?: string }).schema);
    // The driver's pool, because TypeORM's own query method cannot name a prepared statement.
    this.pool = (dataSource.driver as unknown as { master: pg.Pool }).master;
    const timeoutMs = embedded ? undefined : STATEMENT_TIMEOUT_MS;
    this.sql = new Sql(this.pool, schemaPrefix(schema), { prepare: !options.pooler, timeoutMs });
    this.wakeups = new Wakeups(this.sql);
    this.keys = new KeyRegistry(this.sql, keyring);
    this.migrator = new Migrator(dataSource, schema);
  }

  static async open(options: DatabaseOptions, encryption?: EncryptionOptions): Promise<Database> {
    const keyring = new Keyring(encryption);
    const database = await (options.embedded
      ? this.embed(resolve(options.embedded), options, keyring)
      : this.connect(options, keyring));
    try {
      await database.prepare();
    } catch (error) {
      await database.close();
      throw error;
    }
    return database;
  }

  private static async connect(options: DatabaseOptions, keyring: Keyring): Promise<Database> {
    const dataSource = options.dataSource ?? postgresDataSource(options);
    if (!dataSource.isInitialized) await dataSource.initialize();
    return new Database(dataSource, options, keyring);
  }

  private static async embed(directory: string, options: DatabaseOptions, keyring: Keyring): Promise<Database> {
    new Logger('AguiDatabase').log(`Using the embedded database in ${directory}. Set database.url for Postgres.`);
    const embedded = await EmbeddedDatabase.open(directory);
    const dataSource = new DataSource({
      type: 'postgres',
      driver: pg,
      username: 'postgres',
      database: 'postgres',
      poolSize: 1,
      installExtensions: false,
      extra: { stream: embedded.connect, idleTimeoutMillis: 0, ssl: false },
    });
    return new Database(await dataSource.initialize(), options, keyring, embedded);
  }

  // oxlint-disable-next-line no-unused-private-class-members -- `open` calls it, which the rule does not see
  private async prepare(): Promise<void> {
    this.entities = await EntitySource.open(this.sql, this.schema);
    if (this.migratesAtBoot) await this.migrator.migrate();
    await this.migrator.assertUsable();
    if (this.embedded) this.embedded.onMessage = new EmbeddedVacuum(this.sql).count;
    await this.keys.assertKnown();
    if (this.listens) this.wakeups.listen(this.pool.options);
  }

  get isEmbedded(): boolean {
    return this.embedded !== undefined;
  }

  /** Whether other replicas' wake-ups reach this one. */
  get listens(): boolean {
    return !this.embedded && !this.options.pooler;
  }

  /** Makes or checks the tables that only the workers need. */
  async prepareJobs(): Promise<void> {
    if (this.migratesAtBoot) await this.migrator.migrateJobs();
    await this.migrator.assertJobsUsable();
  }

  private get migratesAtBoot(): boolean {
    // An app that synchronises its entities expects its tables to appear.
    return Boolean(this.options.migrate ?? this.embedded ?? this.dataSource.options.synchronize);
  }

  async close(): Promise<void> {
    this.wakeups.close();
    this.keys.close();
    const closed = this.options.dataSource ? undefined : this.dataSource.destroy();
    // A database that has gone silent must not hold up the exit.
    await (this.embedded ? closed : Promise.race([closed, setTimeout(CLOSE_WAIT_MS, undefined, { ref: false })]));
    await this.embedded?.close();
  }
}
