import assert from 'node:assert/strict';
import { repeat, Thread } from '../harness/client.js';
import { chosen, compare, table } from '../harness/measure.js';
import { startOurs } from '../harness/servers.js';

/** One real approval and its copies, in one tenant. Half are pending, and 50 of those are a director's. */
async function serverWith(count: number) {
  const server = await startOurs({ server: 'approvals' });
  await new Thread(server, 'clerk').run('payer', 5, 'Pay');
  await server.postgres.query(`
    WITH copies AS (
      INSERT INTO agui_approvals (id, tenant, user_id, thread, agent, tool, approvers, request, status, created_at)
      SELECT gen_random_uuid(), tenant, user_id, thread, agent, tool,
        CASE WHEN n % ${count / 50} = 2 THEN '["director"]' ELSE approvers END, request,
        CASE WHEN n % 2 = 0 THEN 'pending' ELSE 'approved' END, created_at - n * interval '1 second'
      FROM agui_approvals, generate_series(2, ${count}) AS n RETURNING *
    ) INSERT INTO agui_inbox (approval, role, tenant, status, created_at)
    SELECT id, approvers::json->>0, tenant, status, created_at FROM copies;
    ANALYZE agui_approvals, agui_inbox`);
  return server;
}

const READS = {
  '50 pending, for a role that has most of them': ['manager', 'pending'],
  '50 pending, for a role that has only those': ['director', 'pending'],
  '50 of any status': ['manager', 'all'],
};

export async function inbox() {
  const servers = [await serverWith(1000), await serverWith(100_000)];
  const row = table('CPU per request, ms', '1,000 approvals', '100,000 approvals', 'Ratio');
  for (const [name, [role, status]] of chosen(READS)) {
    const [small, large] = await compare(
      ...servers.map((server) => {
        const approver = new Thread(server, role);
        const read = async () => (await approver.json(`/agui/approvals?status=${status}`)).approvals;
        return { ...server, round: () => repeat(200, 1, async () => assert.equal((await read()).length, 50)) };
      }),
    );
    row(name, small.cpuMs, large.cpuMs, large.cpuMs / small.cpuMs);
  }
}
