import { slowDownLargeWrites } from '../postgres/support/slow-writes.js';
import { until } from '../support/sse.js';
import { BackgroundConversation } from './background.js';
import { check } from './checker.js';
import { Conversation } from './conversation.js';
import { Evidence, PROMISES, type Violation } from './evidence.js';
import { causeFaults, LEASE_MS, type FaultName } from './faults.js';
import { THREAD_NUMBERS } from './planted.js';
import { inParallel, startWorld } from './world.js';

const CLIENTS = 32;
const BACKGROUND_CLIENTS = 16;
/** Far longer than any fault and the recovery from it. */
const PATIENCE_MS = 90_000;
/** Some threads are sure to be stuck, and waiting for them is most of the run. */
const PLANTED_PATIENCE_MS = 20_000;

const WORK_LEFT = `SELECT FROM agui_queued_runs WHERE status = 'queued' OR announce
  UNION ALL SELECT FROM agui_runs WHERE CASE status WHEN 'running' THEN command IS NOT NULL ELSE announce END
  UNION ALL SELECT FROM agui_schedules WHERE next_at < now() + interval '1 minute'
  UNION ALL SELECT FROM agui_jobs.job WHERE name = 'endings'`;

interface Plan {
  runs: number;
  faults: number;
  kinds: FaultName[];
  seed: number;
  plant?: boolean;
}

/** Works and breaks things until both `runs` and `faults` are reached. Prints and returns what the checker found. */
export async function chaos(plan: Plan) {
  const startedAt = performance.now();
  const seconds = () => Math.round((performance.now() - startedAt) / 1000);
  const options = { timing: { leaseMs: LEASE_MS }, limits: { unreadBytes: 2 ** 20 } };
  const plugin = plan.plant ? new URL('planted.js', import.meta.url).href : undefined;
  const world = await startWorld(3, options, { plugin, workers: true });
  await world.postgres.query(slowDownLargeWrites(2 * 2 ** 20));
  if (plan.plant) await world.postgres.query(THREAD_NUMBERS);
  const evidence = new Evidence(plan.plant ? PLANTED_PATIENCE_MS : PATIENCE_MS);
  const conversations: Conversation[] = [];
  const start = (Kind: typeof Conversation) => {
    conversations.push(new Kind(conversations.length, plan.seed, world.nodes, evidence));
    return conversations.at(-1)!;
  };
  const conversation = () => start(Conversation);

  const progress = setInterval(() => console.log(`${seconds()} s: ${evidence.started.size} runs`), 30_000);
  let breaking = true;
  const goesOn = () => breaking || evidence.started.size < plan.runs;
  await Promise.all([
    causeFaults(plan, { world, conversation, evidence }).then(() => (breaking = false)),
    inParallel(CLIENTS, async () => {
      while (goesOn()) await conversation().play();
    }),
    inParallel(BACKGROUND_CLIENTS, async () => {
      while (goesOn()) await start(BackgroundConversation).play();
    }),
    // Slow runs on one thread through every replica, so that a thread which is given back early is sure to show.
    inParallel(plan.plant ? 8 : 0, async () => {
      const crowded = conversation();
      await Promise.all(world.nodes.map((node) => crowded.linger({ node })));
    }),
  ]);
  const runs = evidence.started.size;

  // Whatever is still running after this is reported by the checker.
  const isQuiet = async () => !(await world.postgres.query("SELECT FROM agui_runs WHERE status = 'running'")).length;
  const isServing = async () =>
    (await Promise.all(world.nodes.map(({ replica }) => replica.api.fetch('/threads')))).every(({ ok }) => ok);
  for (const { replica } of world.nodes)
    if (!replica.isRunning) throw new Error(`A replica has crashed:\n${replica.log}`);
  await until(isServing);
  await until(isQuiet, 5 * LEASE_MS).catch(() => undefined);
  await inParallel(CLIENTS, async () => {
    while (conversations.length) await conversations.pop()!.proveUsable();
  });
  await until(async () => !(await world.postgres.query(WORK_LEFT)).length, evidence.patienceMs).catch(() => undefined);
  clearInterval(progress);
  await check(world, evidence);

  console.log(`Seed ${plan.seed}: ${runs} runs on ${evidence.threads.length} threads, ${plan.faults} faults`);
  for (const name of Object.keys(evidence.counts).sort()) console.log(`${evidence.counts[name]}\t${name}`);
  printVerdict(evidence.violations);
  console.log(`Took ${seconds()} s.`);
  return evidence.violations;
}

function printVerdict(violations: Violation[]) {
  for (const promise of PROMISES) {
    const broken = violations.filter((violation) => violation.promise === promise);
    console.log(`${broken.length ? `BROKEN ${broken.length} times` : 'held'}: ${promise}`);
    for (const { detail } of broken.slice(0, 5)) console.log(`  ${detail.slice(0, 300)}`);
  }
}
