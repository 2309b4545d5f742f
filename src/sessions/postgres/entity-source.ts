import pg from 'pg';
import { DataSource, QueryResult, type EntityManager, type QueryRunner, type ReplicationMode } from 'typeorm';
import { aguiEntities } from './entities.js';
import type { Sql } from './sql.js';

/**
 * The module's own DataSource, which an app's entities, schema and naming strategy do not affect. It has no
 * connection and so no transactions: TypeORM builds each statement, and `Sql` runs it on the shared pool.
 */
export class EntitySource extends DataSource {
  private constructor(
    private readonly statements: Sql,
    schema: string | undefined,
  ) {
    super({ type: 'postgres', driver: pg, schema, entities: aguiEntities });
  }

  static async open(sql: Sql, schema: string | undefined): Promise<EntityManager> {
    const source = new EntitySource(sql, schema);
    await source.buildMetadatas();
    return source.manager;
  }

  override createQueryRunner(mode?: ReplicationMode): QueryRunner {
    const query = async (text: string, values?: unknown[], structured?: boolean): Promise<unknown> => {
      const rows = await this.statements.queryUnprepared(text, values);
      return structured ? Object.assign(new QueryResult(), { raw: rows, records: rows }) : rows;
    };
    return Object.assign(super.createQueryRunner(mode), { query });
  }
}
