import { setTimeout } from 'node:timers/promises';
import { failOver, limitStatements, restoreDump } from './database-faults.js';
import { Random } from './random.js';
import type { Scene } from './scene.js';

export const LEASE_MS = 3000;

const restart =
  (signal: 'SIGKILL' | 'SIGTERM') =>
  async ({ node }: Scene) => {
    await node.replica.stop(signal);
    await node.replica.start();
  };

const restartPostgres =
  (mode: 'fast' | 'immediate') =>
  async ({ world, pause }: Scene) => {
    await world.postgres.stop(mode);
    for (const { back } of world.nodes) back.refuse();
    await pause();
    for (const { back } of world.nodes) back.restore();
    await world.postgres.start();
  };

const cutDatabase =
  (how: 'refuse' | 'silence') =>
  async ({ node, pause }: Scene) => {
    node.back[how]();
    await pause();
    node.back.restore();
  };

const FAULTS = {
  'kill a replica': restart('SIGKILL'),
  'freeze a replica': async ({ node, pause }) => {
    node.replica.freeze();
    await pause();
    node.replica.thaw();
  },
  'crash Postgres': restartPostgres('immediate'),
  'cut client connections': async ({ node }) => node.front.cut(),
  'cut database connections': cutDatabase('refuse'),
  'stall readers': async ({ node, conversation }) => {
    let stalled: Promise<void> | undefined;
    const stall = () => (node.front.stall(), setTimeout(2000).then(() => node.front.restore()));
    await conversation().flood({ node, onFrame: () => void (stalled ??= stall()) });
    await stalled;
  },
  'restart Postgres': restartPostgres('fast'),
  'leave database connections half-open': cutDatabase('silence'),
  'restart a replica': restart('SIGTERM'),
  'fail over to a lagging standby': failOver,
  'restore a dump': restoreDump,
  'time out an oversized write': limitStatements,
} satisfies Record<string, (scene: Scene) => Promise<unknown>>;

export type FaultName = keyof typeof FAULTS;
export const FAULT_NAMES = Object.keys(FAULTS) as FaultName[];

/** These strike alone, since a replica cannot boot without its database. */
const SERVER_FAULTS: FaultName[] = [
  'crash Postgres',
  'restart Postgres',
  'fail over to a lagging standby',
  'restore a dump',
  'time out an oversized write',
];

/** Causes the faults in shuffled rounds of every kind, two at a time. */
export async function causeFaults(
  { faults: total, kinds, seed }: { faults: number; kinds: FaultName[]; seed: number },
  { world, conversation, evidence }: Omit<Scene, 'node' | 'pause'>,
) {
  const random = new Random(`${seed} faults`);
  const round: FaultName[] = [];
  const plan = Array.from({ length: total }, () => {
    if (!round.length) round.push(...kinds);
    const [name] = round.splice(random.between(0, round.length - 1), 1);
    const [gapMs, lengthMs] = [random.between(500, 3000), random.between(100, 1.7 * LEASE_MS)];
    return { name, node: random.pick(world.nodes), gapMs, lengthMs };
  });

  // A target has one fault at a time, so that each can undo its own.
  const busy = new Map<unknown, Promise<unknown>>();
  const lane = async () => {
    for (let next; (next = plan.shift());) {
      const { name, node, gapMs, lengthMs } = next;
      await setTimeout(gapMs);
      const targets = SERVER_FAULTS.includes(name) ? world.nodes : [node];
      const scene = { world, node, conversation, evidence, pause: () => setTimeout(lengthMs) };
      const fault = Promise.all(targets.map(async (target) => busy.get(target))).then(() => {
        const { isRunning, process: child, log } = node.replica;
        if (!isRunning) throw new Error(`A replica has ended with ${child.signalCode ?? child.exitCode}:\n${log}`);
        return FAULTS[name](scene);
      });
      for (const target of targets) busy.set(target, fault);
      await fault;
      evidence.count(`fault: ${name}`);
    }
  };
  await Promise.all([lane(), lane()]);
}
