import { randomBytes } from 'node:crypto';
import { holdStreams } from '../harness/idle-streams.js';
import { chosen, median, table } from '../harness/measure.js';
import { cleanUp } from '../harness/processes.js';
import {
  startBaseline,
  startCopilotKit,
  startFloor,
  startNestSse,
  startOurs,
  type Server,
} from '../harness/servers.js';
import { burst, compareOn, lateTurn, lone, paced, short } from '../harness/workloads.js';

const STARTERS: (() => Promise<Server>)[] = [startOurs, startCopilotKit, startNestSse];
const NAMES = ['nestjs-agui', 'CopilotKit', 'Nest `@Sse`'];
const WORKLOADS = { Burst: burst, 'Short turns': short, Paced: paced, 'Turn 100': lateTurn(100, 10), 'Lone run': lone };

export async function speed() {
  const servers = await Promise.all([startOurs(), startCopilotKit(), startFloor()]);
  const names = ['nestjs-agui', 'CopilotKit', 'Floor'];
  const firstTokens: [string, ...number[]][] = [];
  const cpu = table('CPU per run, ms', ...names, 'Postgres, within ours', 'CopilotKit ÷ ours', 'Ours ÷ floor');
  for (const [name, workload] of chosen(WORKLOADS)) {
    const costs = await compareOn(servers, workload);
    const [ours, peer, floor] = costs;
    cpu(name, ...costs.map(({ cpuMs }) => cpuMs), ours.partsMs[1], peer.cpuMs / ours.cpuMs, ours.cpuMs / floor.cpuMs);
    firstTokens.push([name, ...costs.map(({ results }) => median(results.map((run) => run.firstTokenMs)))]);
  }
  const latency = table('First token, median ms', ...names);
  for (const cells of firstTokens) latency(...cells);
}

export async function encryption() {
  const env = { ENCRYPTION_KEY: randomBytes(32).toString('base64') };
  const servers = await Promise.all([startOurs(), startOurs({ env })]);
  const row = table('CPU per run, ms', 'Plain', 'Its Postgres', 'Encrypted', 'Its Postgres', 'Encrypted ÷ plain');
  for (const [name, workload] of chosen(WORKLOADS)) {
    const [plain, encrypted] = await compareOn(servers, workload);
    row(name, plain.cpuMs, plain.partsMs[1], encrypted.cpuMs, encrypted.partsMs[1], encrypted.cpuMs / plain.cpuMs);
  }
}

/** Against another checkout, which BENCH_BASELINE names and in which the benchmark has been run once. */
export async function baseline() {
  if (!process.env.BENCH_BASELINE) return console.log('Set BENCH_BASELINE to another checkout to compare with it.');
  const servers = await Promise.all([startOurs(), startBaseline()]);
  const row = table(
    'CPU per run, ms',
    'This checkout',
    'Postgres, within it',
    'Baseline',
    'Postgres, within it',
    'Ratio',
  );
  for (const [name, workload] of chosen(WORKLOADS)) {
    const [ours, other] = await compareOn(servers, workload);
    row(name, ours.cpuMs, ours.partsMs[1], other.cpuMs, other.partsMs[1], ours.cpuMs / other.cpuMs);
  }
}

export async function idle() {
  const held = [];
  for (const start of STARTERS) {
    held.push(await holdStreams(await start(), 3000));
    await cleanUp();
  }
  const row = table('Per idle stream, kB', ...NAMES, 'CopilotKit ÷ ours');
  row('Heap', ...held.map(({ heap }) => heap), held[1].heap / held[0].heap);
  row('Resident', ...held.map(({ rss }) => rss), held[1].rss / held[0].rss);
}
