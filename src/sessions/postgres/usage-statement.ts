import { TOKEN_COUNTS } from '../../protocol/token-counts.js';
import type { Lease } from '../stored.js';
import type { UsageRecord } from '../usage.store.js';
import type { Columns } from './batch.js';
import { columnName } from './entity-columns.js';

// The part of a statement that stores usage, beside whatever else a run writes under its lease.

const FIELDS = ['provider', 'model', 'estimated', ...TOKEN_COUNTS];

export const USAGE: Columns<{ lease: Lease; usage?: UsageRecord[] }> = {
  usage: ['payload', ({ usage }) => (usage?.length ? JSON.stringify(usage) : undefined)],
};

/** Stores the `USAGE` of `held`. */
export function insertUsage(prefix: string): string {
  const columns = FIELDS.map(columnName);
  return `counted AS (
    INSERT INTO ${prefix}agui_usage AS stored (id, run, tenant, user_id, agent, ${columns.join(', ')})
    SELECT u.id, g.uid, t.tenant, t.user_id, r.agent, ${FIELDS.map((field) => `u."${field}"`).join(', ')}
    FROM held g,
      LATERAL (SELECT tenant, user_id FROM ${prefix}agui_threads WHERE id = g.thread LIMIT 1) t,
      LATERAL (SELECT agent FROM ${prefix}agui_runs WHERE thread = g.thread AND seq = g.seq LIMIT 1) r,
      json_to_recordset(g.usage::json) AS u(id uuid, provider text, model text, estimated boolean,
        ${TOKEN_COUNTS.map((field) => `"${field}" bigint`).join(', ')})
    WHERE g.usage IS NOT NULL
    ON CONFLICT (id) DO UPDATE SET ${columns.map((column) => `${column} = excluded.${column}`).join(', ')}
    WHERE stored.estimated)`;
}
