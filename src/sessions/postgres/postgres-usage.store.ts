import type { UsageQuery, UsageRow } from '../../protocol/views.js';
import type { OwnerFilter } from '../thread.store.js';
import type { UsageStore } from '../usage.store.js';
import { BatchSize } from './batch-size.js';
import type { Database } from './database.js';
import { UsageEntity } from './entities.js';
import { ownedBy } from './rows.js';

const GROUPS = ['tenant', 'userId', 'agent'] as const;
const SUMS = ['inputTokens', 'outputTokens', 'totalTokens'] as const;

export class PostgresUsageStore implements UsageStore {
  private readonly batchSize = new BatchSize(10_000);

  constructor(private readonly database: Database) {}

  async query({ tenant, userId, agent, from, to, groupBy = [], period }: UsageQuery): Promise<UsageRow[]> {
    const query = this.database.entities.createQueryBuilder(UsageEntity, 'usage').select('count(*)::float8', 'runs');
    for (const field of SUMS) query.addSelect(`coalesce(sum(usage.${field}), 0)::float8`, field);

    if (tenant !== undefined || userId !== undefined) query.andWhere(ownedBy({ tenant: tenant ?? '', userId }));
    if (agent !== undefined) query.andWhere({ agent });
    if (from) query.andWhere('usage.createdAt >= :from', { from });
    if (to) query.andWhere('usage.createdAt < :to', { to });

    const group = (expression: string, name: string): unknown =>
      query.addSelect(expression, name).addGroupBy(`"${name}"`).addOrderBy(`"${name}"`);
    for (const field of new Set(groupBy)) {
      if (!GROUPS.includes(field)) throw new TypeError(`groupBy takes only ${GROUPS.join(', ')}.`);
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
}
