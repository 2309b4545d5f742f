import { setTimeout } from 'node:timers/promises';
import type { Conversation } from './conversation.js';
import type { Evidence } from './evidence.js';
import { Random } from './random.js';
import type { Node, World } from './world.js';

export const LEASE_MS = 3000;

interface Scene {
  world: World;
  node: Node;
  /** Waits for anything from a moment to well past the lease. */
  pause(): Promise<void>;
  conversation(): Conversation;
}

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

const FAULTS: Record<string, (scene: Scene) => Promise<unknown>> = {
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
};

/** Causes the faults in shuffled rounds of every kind, two at a time. */
export async function causeFaults(
  total: number,
  seed: number,
  { world, conversation }: Pick<Scene, 'world' | 'conversation'>,
  evidence: Evidence,
) {
  const random = new Random(`${seed} faults`);
  const round: string[] = [];
  const plan = Array.from({ length: total }, () => {
    if (!round.length) round.push(...Object.keys(FAULTS));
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
      // A replica cannot boot without its database.
      const targets = name.endsWith('Postgres') ? world.nodes : [node];
      const scene = { world, node, conversation, pause: () => setTimeout(lengthMs) };
      const fault = Promise.all(targets.map(async (target) => busy.get(target))).then(() => {
        if (!node.replica.isRunning) throw new Error(`A replica has crashed:\n${node.replica.log}`);
        return FAULTS[name](scene);
      });
      for (const target of targets) busy.set(target, fault);
      await fault;
      evidence.count(`fault: ${name}`);
    }
  };
  await Promise.all([lane(), lane()]);
}
