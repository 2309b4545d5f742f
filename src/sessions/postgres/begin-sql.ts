import type { NewRun } from '../run.store.js';
import type { Variants } from './batch.js';
import type { Extension } from './extension.js';

/** The statement that begins runs: it creates or advances each one's thread, and stores the runs that got theirs. */
export function beginSql(s: string, expiry: string, storeState: string, more: Extension<NewRun>): Variants<NewRun> {
  const create = `, created AS (
        INSERT INTO ${s}agui_threads (id, tenant, user_id, thread_id, title, agent, last_seq, head_uid${more.ofThread?.names ?? ''})
        SELECT thread, tenant, user_id, thread_id, title, agent, seq, uid${more.ofThread?.values ?? ''}
        FROM given WHERE head_uid IS NULL
        ORDER BY tenant, user_id, thread_id ON CONFLICT DO NOTHING RETURNING head_uid)`;
  // The run was planned against the thread as its replica knew it. head_uid proves that this is still the thread,
  // and head_token that its newest run still has the ending which the replica knew.
  const advance = `, locked AS (
        SELECT g.* FROM (SELECT * FROM given WHERE head_uid IS NOT NULL ORDER BY thread) g, LATERAL (
          SELECT id FROM ${s}agui_threads WHERE id = g.thread AND head_uid = g.head_uid
            AND (tenant, user_id, thread_id) IS NOT DISTINCT FROM (g.tenant, g.user_id, g.thread_id)
            AND (g.head_token IS NULL OR g.head_token = (
              SELECT CASE WHEN status <> 'running' THEN lease END FROM ${s}agui_runs
              WHERE thread = g.thread AND seq = g.seq - 1))
          FOR NO KEY UPDATE) t${more.condition ?? ''}
      ), advanced AS (
        UPDATE ${s}agui_threads t
        SET last_seq = g.seq, head_uid = g.uid, agent = g.agent, title = coalesce(t.title, g.title), updated_at = now()
        FROM locked g WHERE t.id = g.thread)`;
  const insertRun = `, run AS (
        INSERT INTO ${s}agui_runs
          (thread, seq, uid, run_id, agent, parent_seq, parent_cut, message_count, id_hashes, input, lease,
            status, lease_expires_at${more.ofRun?.names ?? ''})
        SELECT thread, seq, uid, run_id, agent, parent_seq, parent_cut, message_count, coalesce(id_hashes, ''), input, lease,
          CASE WHEN run_id IS NULL THEN 'completed' ELSE 'running' END,
          CASE WHEN run_id IS NOT NULL THEN ${expiry} END${more.ofRun?.values ?? ''}
        FROM held)`;
  return {
    needs: { create: (run) => !run.headUid, advance: (run) => run.headUid, state: (run) => run.state },
    with: (steps) => {
      const sources: string[] = [];
      if (steps.has('create')) sources.push('SELECT g.* FROM given g JOIN created c ON c.head_uid = g.uid');
      if (steps.has('advance')) sources.push('SELECT * FROM locked');
      return `${steps.has('create') ? create : ''}${steps.has('advance') ? advance : ''},
        held AS (${sources.join(' UNION ALL ')})${insertRun}${steps.has('state') ? storeState : ''}${more.step}
        SELECT n FROM held`;
    },
  };
}
