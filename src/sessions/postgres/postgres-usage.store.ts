import type { TokenUsage } from '@ag-ui/core';
import type { SelectQueryBuilder } from 'typeorm';
import { TOKEN_COUNTS, USAGE_GROUPS } from '../../protocol/token-counts.js';
import type { UsageQuery, UsageRow } from '../../protocol/views.js';
import type { Lease, RunRef } from '../stored.js';
import type { OwnerFilter } from '../thread.store.js';
import type { UsageRecord, UsageStore } from '../usage.store.js';
import { Batch } from './batch.js';
import { BatchSize } from './batch-size.js';
import type { Database } from './database.js';
import { UsageEntity } from './entities.js';
import { heldRuns, LEASE } from './leases.js';
import { ownedBy } from './rows.js';
import { insertUsage, USAGE } from './usage-statement.js';

type Write = { lease: Lease; usage?: UsageRecord[] };

export class PostgresUsageStore implements UsageStore {
  private readonly batchSize = new BatchSize(10_000);
  private readonly writes: Batch<Write>;

  constructor(private readonly database: Database) {
    const { sql } = database;
    const statement = `, ${heldRuns(sql.prefix, 'SHARE')}, ${insertUsage(sql.prefix)} SELECT n FROM held`;
    this.writes = new Batch<Write>(sql, { ...LEASE, ...USAGE }, statement);
  }

  async record(lease: Lease, usage: UsageRecord[]): Promise<boolean> {
    return (await this.writes.run({ lease, usage })).length > 0;
  }

  async reported({ owner, threadPk, seq, uid }: RunRef): Promise<TokenUsage[]> {
    const started = `SELECT started_at FROM ${this.database.sql.prefix}agui_runs WHERE thread = :threadPk AND seq = :seq`;
    // The owner and the time let the index find the records.
    const rows = await this.sums()
      .addSelect('usage.provider', 'provider')
      .addSelect('usage.model', 'model')
      .andWhere({ ...ownedBy(owner), run: uid, estimated: false })
      .andWhere(`usage.createdAt >= (${started})`, { threadPk, seq })
      .groupBy('usage.provider, usage.model')
      .orderBy('min(usage.createdAt)')
      .getRawMany<TokenUsage>();
    return rows.map((row) => Object.fromEntries(Object.entries(row).filter(([, value]) => value)));
  }

  async query({ tenant, userId, agent, model, from, to, groupBy = [], period }: UsageQuery): Promise<UsageRow[]> {
    const query = this.sums()
      .addSelect('count(DISTINCT usage.run)::float8', 'runs')
      .addSelect('coalesce(sum(usage.totalTokens) FILTER (WHERE usage.estimated), 0)::float8', 'estimatedTokens');

    if (tenant !== undefined || userId !== undefined) query.andWhere(ownedBy({ tenant: tenant ?? '', userId }));
    if (agent !== undefined) query.andWhere({ agent });
    if (model !== undefined) query.andWhere({ model });
    if (from) query.andWhere('usage.createdAt >= :from', { from });
    if (to) query.andWhere('usage.createdAt < :to', { to });

    const group = (expression: string, name: string): unknown =>
      query.addSelect(expression, name).addGroupBy(`"${name}"`).addOrderBy(`"${name}"`);
    for (const field of new Set(groupBy)) {
      if (!USAGE_GROUPS.includes(field)) throw new TypeError(`groupBy takes only ${USAGE_GROUPS.join(', ')}.`);
      group(`usage.${field}`, field);
    }
    if (period) group("date_trunc(:period, usage.createdAt, 'UTC')", 'periodStart');

    const rows = await query
      .setParameters({ period })
      .getRawMany<Omit<UsageRow, 'periodStart'> & { periodStart?: Date }>();
    return rows.map(({ periodStart, ...row }) => ({
      ...row,
      ...(periodStart && { periodStart: periodStart.toISOString() }),
    }));
  }

  async anonymise(owners: OwnerFilter): Promise<void> {
    const { entities } = this.database;
    const nameless = owners.userId === undefined ? { tenant: '', userId: '' } : { userId: '' };
    const anonymiseSome = async (limit: number): Promise<boolean> => {
      const some = entities
        .createQueryBuilder(UsageEntity, 'usage')
        .select('usage.id')
        .where(ownedBy(owners))
        .andWhere("(usage.userId <> '' OR usage.tenant <> :kept)", { kept: nameless.tenant ?? owners.tenant })
        .limit(limit);
      const { raw } = await entities
        .createQueryBuilder()
        .setParameters(some.getParameters())
        .update(UsageEntity, nameless)
        .where(`id = ANY(ARRAY(${some.getQuery()}))`)
        .returning('1')
        .execute();
      return (raw as unknown[]).length > 0;
    };
    while (await this.batchSize.run(anonymiseSome));
  }

  private sums(): SelectQueryBuilder<object> {
    const query = this.database.entities.createQueryBuilder(UsageEntity, 'usage').select([]);
    for (const field of TOKEN_COUNTS) query.addSelect(`coalesce(sum(usage.${field}), 0)::float8`, field);
    return query.where('usage.totalTokens > 0') as SelectQueryBuilder<object>;
  }
}
