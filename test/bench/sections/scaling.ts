import { randomBytes } from 'node:crypto';
import { repeat, Thread } from '../harness/client.js';
import { chosen, compare, table } from '../harness/measure.js';
import { cleanUp } from '../harness/processes.js';
import { startOurs, type Server } from '../harness/servers.js';
import { attach } from './attachments.js';

const UPDATES = 100;

/** Rows of about 100 bytes. */
const stateOf = (bytes: number) => ({
  rows: Array.from({ length: bytes / 100 }, (_, id) => ({ id, text: randomBytes(38).toString('hex') })),
});

interface Job {
  /** The smaller of the two sizes. */
  size: number;
  /** Runs per round. */
  count: number;
  /** Runs once, on the thread that `run` then gets. */
  prepare?(thread: Thread, size: number): Promise<unknown>;
  run(thread: Thread, size: number): Promise<unknown>;
}

const sendState = (thread: Thread, bytes: number) => thread.run('state', 5, '0', { state: stateOf(bytes) });

const JOBS: Record<string, Job> = {
  'A reply of 10,000 or 100,000 deltas': {
    size: 10_000,
    count: 1,
    run: ({ server }, size) => new Thread(server).turn(size),
  },
  'Turn 100 or 1,000, new message only': {
    size: 100,
    count: 10,
    prepare: (thread, size) => repeat(size - 10, 1, () => thread.forget().turn(200)),
    run: (thread) => thread.forget().turn(200),
  },
  'Sending a state of 0.4 or 4 MB': {
    size: 4e5,
    count: 2,
    run: ({ server }, size) => sendState(new Thread(server), size),
  },
  [`${UPDATES} small updates to that state`]: {
    size: 4e5,
    count: 2,
    prepare: sendState,
    run: (thread) => thread.forget().run('state', 6 + UPDATES, String(UPDATES)),
  },
  'Sending an attachment of 2 or 20 MB': {
    size: 2e6,
    count: 1,
    run: ({ server }, size) => attach(new Thread(server), size),
  },
  'A later turn, new message only': {
    size: 2e6,
    count: 20,
    prepare: attach,
    run: (thread) => thread.forget().turn(20),
  },
  'A later turn, whole transcript': {
    size: 2e6,
    count: 2,
    prepare: attach,
    run: (thread, size) => thread.turn(20, 0, Number(size > 8e6)),
  },
};

async function contender(job: Job, size: number) {
  const server: Server = await startOurs();
  const atBootMb = server.programs[0].peakMemoryMb();
  const thread = new Thread(server);
  await job.prepare?.(thread, size);
  const round = () => repeat(job.count, 1, () => job.run(thread, size));
  return { ...server, round, growthMb: () => server.programs[0].peakMemoryMb() - atBootMb };
}

export async function scaling() {
  const row = table('Per run', 'CPU, ms', 'At ten times', 'Ratio', 'Peak memory above boot, MB', 'At ten times');
  for (const [name, job] of chosen(JOBS)) {
    const contenders = await Promise.all([contender(job, job.size), contender(job, 10 * job.size)]);
    const [small, large] = await compare(...contenders);
    row(name, small.cpuMs, large.cpuMs, large.cpuMs / small.cpuMs, ...contenders.map(({ growthMb }) => growthMb()));
    await cleanUp();
  }
}
