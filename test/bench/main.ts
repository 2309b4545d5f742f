import { execFileSync } from 'node:child_process';
import { availableParallelism, cpus, loadavg, totalmem } from 'node:os';
import { ROUNDS } from './harness/measure.js';
import { postgresVersion } from './harness/postgres.js';
import { cleanUp } from './harness/processes.js';
import { adapters, agentkernel, relay } from './sections/agents.js';
import { attachments } from './sections/attachments.js';
import { database, streams } from './sections/capacity.js';
import { delays, followers } from './sections/delays.js';
import { boot, hosts, variants } from './sections/deployments.js';
import { durablePeers, killToNextStep } from './sections/durable-peers.js';
import { fairness } from './sections/fairness.js';
import { rejoin, threads, tools } from './sections/features.js';
import { baseline, encryption, idle, speed } from './sections/headline.js';
import { inbox } from './sections/inbox.js';
import { cold } from './sections/long-threads.js';
import { scaling } from './sections/scaling.js';
import { workers } from './sections/workers.js';

/** Runs in a browser, against the built package. */
async function playground() {
  execFileSync('npm', ['run', '--silent', 'bench:playground'], { stdio: 'inherit' });
}

const SECTIONS: Record<string, () => Promise<void>> = {
  speed,
  idle,
  delays,
  followers,
  encryption,
  baseline,
  cold,
  hosts,
  adapters,
  relay,
  agentkernel,
  'durable-peers': durablePeers,
  'kill-to-next-step': killToNextStep,
  tools,
  threads,
  inbox,
  rejoin,
  variants,
  boot,
  scaling,
  attachments,
  fairness,
  workers,
  streams,
  database,
  playground,
};

const asked = process.argv.slice(2);
const names = asked.includes('all') ? Object.keys(SECTIONS) : asked.length ? asked : ['speed', 'idle'];
const unknown = names.find((name) => !Object.hasOwn(SECTIONS, name));
if (unknown) {
  console.error(`There is no section "${unknown}". Choose from: all, ${Object.keys(SECTIONS).join(', ')}.`);
  process.exit(1);
}

for (const event of ['SIGINT', 'SIGTERM', 'uncaughtException']) {
  process.once(event, (cause) => {
    console.error(cause);
    void cleanUp().then(() => process.exit(1));
  });
}

const machine = `${cpus()[0].model}, ${availableParallelism()} cores, ${Math.round(totalmem() / 2 ** 30)} GB`;
console.log(`${machine}. Node ${process.versions.node}, Postgres ${postgresVersion()}. ${ROUNDS} rounds.`);
for (const name of names) {
  console.log(`\n## ${name} (load ${loadavg()[0].toFixed(1)})`);
  try {
    await SECTIONS[name]();
  } catch (error) {
    console.error(error);
    process.exitCode = 1;
  }
  await cleanUp();
}
