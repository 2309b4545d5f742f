import { importPeer, isMissingPeer } from '../../config/import-peer.js';
import { digest } from '../../protocol/json.js';

type Query = (text: string, values?: unknown[]) => Promise<unknown[]>;

export function loadPgBoss(): Promise<typeof import('pg-boss')> {
  return importPeer(['pg-boss'], () => import('pg-boss'));
}

/** pg-boss's tables have plain names such as `job`, so they get a schema of their own. It takes few names. */
export function jobSchemaOf(schema: string | undefined): string {
  if (!schema || schema === 'public') return 'agui_jobs';
  return /^[a-z_][a-z\d_]{0,44}$/.test(schema)
    ? `${schema}_jobs`
    : `agui_jobs_${Buffer.from(digest(schema)).toString('hex', 0, 8)}`;
}

/** What there is of the workers' schema. */
async function jobSchemaState(query: Query, schema: string | undefined): Promise<'absent' | 'empty' | 'ready'> {
  const name = jobSchemaOf(schema);
  if ((await query(`SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = 'version'`, [name])).length)
    return 'ready';
  return (await query('SELECT FROM pg_namespace WHERE nspname = $1', [name])).length ? 'empty' : 'absent';
}

/** The SQL that the workers' tables still need, for the caller's transaction. There is none without pg-boss. */
export async function jobTablesSql(query: Query | undefined, schema: string | undefined): Promise<string[]> {
  const state = query ? await jobSchemaState(query, schema) : 'absent';
  if (state === 'ready') return [];
  const boss = await loadPgBoss().catch((error: unknown) => {
    if (isMissingPeer(error)) return undefined;
    throw error;
  });
  // Even IF NOT EXISTS needs the right to create schemas, which the owner of an existing one may lack.
  const script = boss?.getConstructionPlans(jobSchemaOf(schema), { createSchema: state === 'absent' });
  return script ? [script.replace(/^\s*BEGIN;\s*/, '').replace(/;\s*COMMIT;\s*$/, '')] : [];
}
