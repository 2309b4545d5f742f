import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { repeat, Thread } from '../harness/client.js';
import { holdStreams } from '../harness/idle-streams.js';
import { chosen, compare, median, ROUNDS, table, WARM_UP_ROUNDS } from '../harness/measure.js';
import { startPostgres } from '../harness/postgres.js';
import { cleanUp } from '../harness/processes.js';
import { startOurs } from '../harness/servers.js';
import { burst, lone, paced, short } from '../harness/workloads.js';

/** Longer than a lease, so that every run has to be renewed to survive. */
const HOLD_MS = 20_000;

export async function streams() {
  const row = table(
    'Open streams',
    'Resident memory, MB',
    'Node, % of a core',
    'Postgres, %',
    "A new run's first token, ms",
  );
  for (const count of [1000, 10_000]) {
    const server = await startOurs();
    const { streams: open, totalRssMb } = await holdStreams(server, count);
    for (const program of server.programs) program.takeCpuMs();
    await sleep(HOLD_MS);
    const shares = server.programs.map((program) => (100 * program.takeCpuMs()) / HOLD_MS);
    const turns = await repeat(100, 1, () => new Thread(server).turn(20));
    assert.equal(open.filter((response) => !response.closed).length, count);
    row(count, totalRssMb, ...shares, median(turns.map(({ firstTokenMs }) => firstTokenMs)));
    await cleanUp();
  }
}

const TOTALS = `SELECT
  (SELECT sum(calls) FROM pg_stat_statements WHERE query LIKE '%agui\\_%')::float AS statements,
  (pg_current_wal_lsn() - '0/0')::float AS wal,
  pg_database_size('postgres')::float AS stored`;

export async function database() {
  const row = table('Per run', 'Statements', 'Log, kB', 'Stored, kB', 'Postgres CPU, ms', 'Node ÷ Postgres CPU');
  for (const [name, workload] of chosen({ Burst: burst, 'Short turns': short, Paced: paced, 'Lone run': lone })) {
    const postgres = await startPostgres('shared_preload_libraries=pg_stat_statements');
    await postgres.query('CREATE EXTENSION pg_stat_statements');
    const server = await startOurs({ postgres });
    const [before] = await postgres.query(TOTALS);
    const [{ results, partsMs }] = await compare(workload(server));
    const [after] = await postgres.query(TOTALS);
    const runs = (results.length / ROUNDS) * (WARM_UP_ROUNDS + ROUNDS);
    const perRun = (total: string) => (after[total] - before[total]) / runs;
    row(name, perRun('statements'), perRun('wal') / 1000, perRun('stored') / 1000, partsMs[1], partsMs[0] / partsMs[1]);
    await cleanUp();
  }
}
