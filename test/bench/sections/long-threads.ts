import { repeat, Thread } from '../harness/client.js';
import { compare, table } from '../harness/measure.js';
import { startOurs } from '../harness/servers.js';

/** A turn that must first load its thread, under a history budget. A round covers one cut of the history. */
export async function cold() {
  const contenders = [200, 2000].map(async (length) => {
    const server = await startOurs({ server: 'cold' });
    const thread = new Thread(server);
    const turns = (count: number) => repeat(count, 1, () => thread.forget().turn(200));
    // Both servers do as many turns beforehand, so that neither is better compiled.
    const other = new Thread(server);
    await repeat(2000 - length, 1, () => other.forget().turn(200));
    await turns(length - 90);
    return { ...server, round: () => turns(21) };
  });
  const [short, long] = await compare(...(await Promise.all(contenders)));
  const row = table('A first turn on a cold replica, ms', '200 turns', '2,000 turns', 'Ratio');
  row('CPU', short.cpuMs, long.cpuMs, long.cpuMs / short.cpuMs);
  row('Postgres, within it', short.partsMs[1], long.partsMs[1], long.partsMs[1] / short.partsMs[1]);
}
