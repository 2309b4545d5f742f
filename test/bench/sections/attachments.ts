import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { buffer, json, text } from 'node:stream/consumers';
import { repeat, Thread } from '../harness/client.js';
import { chosen, compare, table } from '../harness/measure.js';
import { cleanUp } from '../harness/processes.js';
import { startBaseline, startOurs } from '../harness/servers.js';
import { FRAMING_EVENTS, prompt } from '../servers/script.js';

const BYTES = 20e6;
/** Above this, a run also sends the snapshot that lets its client forget the bytes. */
const SNAPSHOT_LENGTH = 8 * 2 ** 20;

const inline = (bytes: number) => ({
  type: 'data',
  mimeType: 'image/png',
  value: randomBytes(bytes).toString('base64'),
});
const contentWith = (source: object) => [
  { type: 'text', text: prompt(20) },
  { type: 'image', source },
];

export function send(thread: Thread, source: { value: string }) {
  return thread.run(
    'scripted',
    20 + FRAMING_EVENTS + Number(source.value.length > SNAPSHOT_LENGTH),
    contentWith(source),
  );
}

export const attach = (thread: Thread, bytes: number) => send(thread, inline(bytes));

export async function upload(thread: Thread) {
  const call = { file: randomBytes(BYTES), headers: { 'content-type': 'image/png' } };
  return ((await json(await thread.open('/agui/uploads', call))) as any).source;
}

const JOBS: Record<string, (thread: Thread) => Promise<unknown>> = {
  'Sent inline with a run': (thread) => attach(thread, BYTES),
  Uploaded: upload,
  'Uploaded, then used in a run': async (thread) => send(thread, await upload(thread)),
  async 'Uploaded, used and downloaded'(thread) {
    await send(thread, await upload(thread));
    const [{ id }] = thread.messages as any[];
    assert.equal((await buffer(await thread.open(`${thread.path}/attachments/${id}/1`))).length, BYTES);
  },
};

/** The first attachment shows what one costs in memory. A series adds the garbage that is not collected yet. */
export async function attachments() {
  const row = table('20 MB', 'CPU, ms', 'Of it in Node', 'Peak memory above boot, MB', 'Over a series');
  for (const [name, job] of chosen(JOBS)) {
    const server = await startOurs();
    const [node] = server.programs;
    const atBootMb = node.peakMemoryMb();
    await job(new Thread(server));
    const firstMb = node.peakMemoryMb() - atBootMb;
    const [cost] = await compare({ ...server, round: () => repeat(1, 1, () => job(new Thread(server))) });
    row(name, cost.cpuMs, cost.partsMs[0], firstMb, node.peakMemoryMb() - atBootMb);
    await cleanUp();
  }
  if (process.env.BENCH_BASELINE) await besideBaseline();
}

/** The events are not counted, since they differ between versions. */
async function besideBaseline() {
  const servers = await Promise.all([startOurs(), startBaseline()]);
  const job = async (thread: Thread) => {
    const events = await text(await thread.post('scripted', contentWith(inline(BYTES))));
    assert.match(events.slice(-1000), /RUN_FINISHED/);
  };
  const [ours, other] = await compare(
    ...servers.map((server) => ({ ...server, round: () => repeat(1, 1, () => job(new Thread(server))) })),
  );
  const row = table('CPU, ms', 'This checkout', 'Of it in Node', 'Baseline', 'Of it in Node', 'Baseline ÷ this');
  row('Sent inline with a run', ours.cpuMs, ours.partsMs[0], other.cpuMs, other.partsMs[0], other.cpuMs / ours.cpuMs);
}
