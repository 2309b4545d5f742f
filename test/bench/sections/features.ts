import assert from 'node:assert/strict';
import { readRun, repeat, Thread } from '../harness/client.js';
import { chosen, compare, table } from '../harness/measure.js';
import { startOurs } from '../harness/servers.js';
import { onNewThreads } from '../harness/workloads.js';
import { FRAMING_EVENTS } from '../servers/script.js';

const TOOL_ROUNDS: Record<string, (thread: Thread) => Promise<unknown>> = {
  'An answer without a tool': (thread) => thread.run('tools', 5, 'none'),
  'A tool call and the answer': (thread) => thread.run('tools', 9, 'lookup'),
  async 'An approval: the pause, then the resume'(thread) {
    const { closing } = await thread.run('tools', 5, 'refund');
    const resume = [{ interruptId: closing.outcome.interrupts[0].id, status: 'resolved', payload: { approved: true } }];
    await thread.run('tools', 6, undefined, { resume });
  },
};

export async function tools() {
  const server = await startOurs();
  const row = table('Per round, ms', 'CPU, 50 at once', 'CPU, alone', 'Time, alone');
  for (const [name, job] of chosen(TOOL_ROUNDS)) {
    const [busy, alone] = await compare(onNewThreads(600, 50, job)(server), onNewThreads(100, 1, job)(server));
    row(name, busy.cpuMs, alone.cpuMs, alone.wallMs);
  }
}

/** One user who owns all the threads, one of which was really held to this length. Each has metadata, and 50 share it. */
async function ownerOf(threadCount: number, messages: number) {
  const server = await startOurs();
  const thread = new Thread(server, 'owner');
  await repeat(messages / 2, 1, () => thread.forget().turn(20));
  (await thread.open(thread.path, { method: 'PATCH', body: { metadata: { invoice: 42 } } })).resume();
  await server.postgres.query(`
    INSERT INTO agui_threads (id, head_uid, tenant, user_id, thread_id, title, agent, last_seq, updated_at, metadata, metadata_digests)
    SELECT gen_random_uuid(), head_uid, tenant, user_id, gen_random_uuid(), title, agent, 0, updated_at - n * interval '1 second',
      metadata, CASE WHEN n % ${threadCount / 50} = 1 THEN metadata_digests ELSE ARRAY[left(md5(n::text), 24)] END
    FROM agui_threads, generate_series(2, ${threadCount}) AS n;
    ANALYZE agui_threads`);
  return thread;
}

export async function threads() {
  const owners = [await ownerOf(1000, 100), await ownerOf(100_000, 10_000)];
  const row = table('CPU per request, ms', '1,000 threads, 100 messages', '100,000 threads, 10,000 messages', 'Ratio');
  const reads: Record<string, (thread: Thread) => Promise<unknown[]>> = {
    'List 50 threads': async (thread) => (await thread.json('/agui/threads?limit=50')).threads,
    'List the 50 threads of an invoice': async (thread) =>
      (await thread.json('/agui/threads?metadata.invoice=42')).threads,
    'Read the newest 50 messages': async (thread) => (await thread.json(`${thread.path}?limit=50`)).messages,
  };
  for (const [name, read] of chosen(reads)) {
    const [small, large] = await compare(
      ...owners.map((thread) => ({
        ...thread.server,
        round: () => repeat(400, 1, async () => assert.equal((await read(thread)).length, 50)),
      })),
    );
    row(name, small.cpuMs, large.cpuMs, large.cpuMs / small.cpuMs);
  }
}

export async function rejoin() {
  const first = await startOurs();
  const second = await startOurs({ postgres: first.postgres });
  const programs = [...new Set([...first.programs, ...second.programs])];
  const eventsOf = (thread: Thread) => `${thread.path}/runs/${thread.runId}/events`;

  const finished = new Thread(first);
  await finished.turn(1000);
  const replay = async () => {
    const headers = { 'last-event-id': String(500 + FRAMING_EVENTS) };
    return readRun(await finished.open(eventsOf(finished), { headers }, second), 500);
  };
  const reload = async () => readRun(await finished.open(`${finished.path}/events`, {}, second), 4);
  const read = table('Per request, ms', 'CPU', 'Time');
  for (const [name, job] of chosen({ 'Rejoin for the last 500 events': replay, 'Reload a thread': reload })) {
    const [cost] = await compare({ programs, round: () => repeat(300, 1, job) });
    read(name, cost.cpuMs, cost.wallMs);
  }
}
