import assert from 'node:assert/strict';
import { on } from 'node:events';
import { text as textOf } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { repeat, Thread } from '../harness/client.js';
import { chosen, compare, median, table } from '../harness/measure.js';
import { cleanUp } from '../harness/processes.js';
import { startOurs } from '../harness/servers.js';
import { onNewThreads } from '../harness/workloads.js';
import { prompt } from '../servers/script.js';

/** Shrinks the backlogs and the runs beside them, for a machine that is busy. */
const SCALE = Number(process.env.BENCH_SCALE ?? 1);
const [JOBS, SCHEDULES, DRAINED] = [20_000, 10_000, 10_000].map((count) => count * SCALE);
const PER_TENANT = 10;
const TEXT = prompt(20);
const UNFINISHED = `SELECT (SELECT count(*) FROM agui_queued_runs)::int + (SELECT count(*) FROM agui_runs WHERE status = 'running')::int AS count`;

type Server = Awaited<ReturnType<typeof startOurs>>;

const start = (env: object = {}, beside?: Server) => startOurs({ server: 'workers', env, postgres: beside?.postgres });
const cpuOf = ({ programs }: Server) => programs.reduce((sum, program) => sum + program.takeCpuMs(), 0);
const call = async (server: Server, route: string, body?: object) =>
  JSON.parse(await textOf(await new Thread(server).open(`/bench/${route}`, { body })));
const queue = (server: Server, count: number, job: object = {}) =>
  repeat(count, 10, () => call(server, 'start', { user: 'bulk', agent: 'scripted', text: TEXT, ...job }));

/** When the server next says this. */
async function heard({ programs: [{ child }] }: Server, what: string): Promise<number> {
  for await (const [message] of on(child, 'message')) if (message.what === what) return message.at;
  assert.fail();
}

async function untilAtMost(left: number, { postgres }: Server, query = UNFINISHED, everyMs = 250) {
  while ((await postgres.query(query))[0].count > left) await sleep(everyMs);
}

/** Copies rows until there are `count`, since accepting each would take most of the section's time. */
async function multiply(
  { postgres }: Server,
  count: number,
  ...tables: [name: string, ids: string[], where?: string][]
) {
  const copies = tables.map(([name, ids, where = 'true']) => {
    const changes = ids.map((column) => `'${column}', ids.id`).join();
    return `INSERT INTO ${name} SELECT copy.* FROM ${name} r, ids,
      jsonb_populate_record(r, jsonb_build_object(${changes})) copy WHERE ${where};`;
  });
  await postgres.query(
    `CREATE TEMP TABLE ids AS SELECT gen_random_uuid() AS id FROM generate_series(2, ${count}); ${copies.join('')} ANALYZE`,
  );
}

/** Nothing runs these jobs, so their threads need not exist. */
async function backlog(server: Server, job: object) {
  await queue(server, 1, job);
  const waiting = "r.state = 'created'";
  await multiply(
    server,
    JOBS,
    ['agui_queued_runs', ['thread', 'uid']],
    ['agui_jobs.job', ['id', 'singleton_key'], waiting],
  );
}

async function schedule(server: Server) {
  await call(server, 'schedule', { user: 'owner', text: TEXT });
  await multiply(server, SCHEDULES, ['agui_schedules', ['id', 'user_id']]);
}

async function pickUp() {
  const front = await start({ NO_WORK: 1 });
  const worker = await start({}, front);
  const times = await repeat(60, 1, async () => {
    await sleep(30);
    const moments = Promise.all([heard(front, 'called'), heard(worker, 'began')]);
    await queue(front, 1, { agent: 'marker', text: 'go' });
    return moments.then(([called, began]) => began - called);
  });
  await front.programs[0].stop();
  cpuOf(worker);
  await sleep(5000);
  const row = table('An idle worker', 'ms');
  row('Start of a job from another replica, median', median(times));
  row('CPU per second', cpuOf(worker) / 5);
}

async function costs() {
  const [plain, hearing] = await Promise.all([start(), start({ HEARS: 1 })]);
  const ordinary = onNewThreads(300, 50, (thread) => thread.turn(20));
  const durable = (steps: number) =>
    onNewThreads(50, 50, (thread) => thread.run('durable', 5 + 4 * steps, `${steps} 0`));
  // Without what the server spent on polling while the other had its turn.
  const settled = (server: Server, round: () => Promise<unknown[]>) => ({
    ...server,
    round: () =>
      (cpuOf(server), round()).finally(() => untilAtMost(0, server, 'SELECT count(*) FROM agui_jobs.job', 100)),
  });
  const [without, heardRun, background, none, ten] = await compare(
    settled(plain, ordinary(plain).round),
    settled(hearing, ordinary(hearing).round),
    settled(plain, () => queue(plain, 100)),
    durable(0)(plain),
    durable(10)(plain),
  );
  const row = table('CPU', 'ms');
  row('An ordinary run', without.cpuMs);
  row('An ordinary run, with a handler for its ending', heardRun.cpuMs);
  row('A background run', background.cpuMs);
  row('A step of a durable run', (ten.cpuMs - none.cpuMs) / 10);
}

async function backlogs() {
  const loads: Record<string, (server: Server) => Promise<unknown>> = {
    Nothing: async () => {},
    async [`${JOBS} jobs, held back by perTenant`](server) {
      await queue(server, PER_TENANT, { agent: 'marker', text: 'hold' });
      await untilAtMost(0, server, 'SELECT count(*) FROM agui_queued_runs');
      await backlog(server, {});
    },
    [`${JOBS} jobs, not yet due`]: (server) => backlog(server, { at: new Date(Date.now() + 3_600_000) }),
    [`${SCHEDULES} schedules, idle`]: schedule,
  };
  const servers = await Promise.all(Object.values(loads).map(() => start()));
  await Promise.all(Object.values(loads).map((load, index) => load(servers[index])));
  const row = table('A lone run beside', 'CPU, ms', 'Ratio', 'Median time, ms', 'Ratio', 'Longest stall, ms');
  const timed = async (thread: Thread, from = performance.now()) => (await thread.turn(20), performance.now() - from);
  // Each server is charged for its own turn only, and not for its polling while the others have theirs.
  const lone = (server: Server) => ({
    ...server,
    round: () => (cpuOf(server), repeat(200 * SCALE, 1, () => timed(new Thread(server)))),
  });
  const stall = async (server: Server) => (await call(server, 'stall')).ms;
  await Promise.all(servers.map(stall));
  const results = await compare(...servers.map(lone));
  const [baseCpu, baseMs] = [results[0].cpuMs, median(results[0].results)];
  for (const [index, name] of Object.keys(loads).entries()) {
    const { cpuMs, results: times } = results[index];
    row(name, cpuMs, cpuMs / baseCpu, median(times), median(times) / baseMs, await stall(servers[index]));
  }

  // Their runs are real work, so only the time says what a bystander pays.
  const busy = servers.at(-1)!;
  await busy.postgres.query('UPDATE agui_schedules SET next_at = now()');
  await untilAtMost(SCHEDULES - 1, busy, 'SELECT count(*) FROM agui_schedules WHERE next_at <= now()', 50);
  const during = median(await lone(busy).round());
  row(`${SCHEDULES} schedules, all due at once`, '', '', during, during / baseMs, await stall(busy));
}

async function drain() {
  const front = await start({ NO_WORK: 1 });
  await queue(front, DRAINED);
  await front.programs[0].stop();
  const worker = await start({}, front);
  const row = table(`Draining ${DRAINED} jobs of one tenant`, 'Jobs a second', 'CPU per job, ms');
  for (const quarter of [1, 2, 3, 4]) {
    const from = (cpuOf(worker), performance.now());
    await untilAtMost(DRAINED * (1 - quarter / 4), worker);
    row(`Quarter ${quarter}`, (DRAINED * 250) / (performance.now() - from), cpuOf(worker) / (DRAINED / 4));
  }
}

async function takeover() {
  const row = table('From a signal to the next step on another replica', 'ms');
  for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
    const first = await start({ SHUTDOWN_HOOKS: 1 });
    await queue(first, 1, { agent: 'durable', text: '10000 100' });
    await heard(first, 'stepped');
    const second = await start({}, first);
    const from = performance.timeOrigin + performance.now();
    first.programs[0].child.kill(signal);
    row(signal, (await heard(second, 'stepped')) - from);
    await cleanUp();
  }
}

export async function workers() {
  for (const [, part] of chosen({ pickUp, costs, backlogs, drain, takeover })) await part().finally(cleanUp);
}
