import { once } from 'node:events';
import { outcomeOf, Turn } from '../postgres/support/turn.js';
import { inParallel, startWorld } from './world.js';

const SAMPLES = 10;
/** Over the second half of the runs. The first half fills the thread cache and warms the compiler. */
const ALLOWED_GROWTH_BYTES = 2 * 2 ** 20;

const megabytes = (bytes: number) => `${(bytes / 2 ** 20).toFixed(1)} MB`;

/** Short runs on one replica with default settings. True if its heap levels off. */
export async function soak(runs: number) {
  const { nodes } = await startWorld(1, {}, { plugin: new URL('heap-probe.js', import.meta.url).href });
  const [{ replica }] = nodes;
  let done = 0;
  const talk = async (leaves: boolean) => {
    const first = new Turn({ padding: 500 });
    const outcome = outcomeOf(await first.complete(replica));
    if (outcome !== 'success') throw new Error(`A run ended with ${outcome}.`);
    const second = first.next(leaves ? { gate: 'never' } : {});
    if (!leaves) return second.complete(replica);
    await (await second.begin(replica, 'cancel')).leave();
    return second.replay(replica);
  };

  const heap: number[] = [];
  for (let sample = 1; sample <= SAMPLES; sample++) {
    await inParallel(50, async () => {
      while (done < (runs * sample) / SAMPLES) {
        done += 2;
        // One pair in ten ends with a client that leaves, and a replay.
        await talk(done % 20 === 0);
      }
    });
    replica.process.send('heap');
    heap.push((await once(replica.process, 'message'))[0]);
    console.log(`${done} runs: ${megabytes(heap.at(-1)!)}`);
  }
  const growth = heap.at(-1)! - heap[SAMPLES / 2 - 1];
  console.log(`The second half added ${megabytes(growth)}; ${megabytes(ALLOWED_GROWTH_BYTES)} is allowed.`);
  return growth < ALLOWED_GROWTH_BYTES;
}
