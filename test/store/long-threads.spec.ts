import { idHash } from '../../src/sessions/id-hashes.js';
import type { NewRun } from '../../src/sessions/run.store.js';
import { freshDatabase } from '../support/database.js';
import { complete, firstRun, openStore, runAfter, type TestStore } from './support.js';

const LENGTH = 135;
const CUT = 131;
let store: TestStore;
beforeAll(async () => void (store = await openStore(freshDatabase())));
afterAll(() => store.close());

const range = (from: number, to: number) => Array.from({ length: to - from + 1 }, (_, at) => from + at);

async function longThread() {
  let run = await complete(store, firstRun());
  while (run.lease.seq < LENGTH) run = await complete(store, runAfter(run));
  return run;
}

const cut = (head: NewRun) =>
  complete(store, runAfter(head), { output: { messages: [], window: { key: '', from: CUT, messageId: '' } } });

/** The runs that a load has, and those that it has only the hashes of. */
async function load({ key }: NewRun, allFrom = 2 ** 31 - 1) {
  const { runs, omittedIds } = (await store.runs.load(key, undefined, { allFrom }))!;
  const omitted = range(1, LENGTH + 2).filter((seq) => omittedIds.includes(idHash(`run-${seq}`)));
  return { loaded: runs.map(({ seq }) => seq), omitted };
}

test('a load has the id hashes of just the runs that it leaves out, without reading each of them', async () => {
  const head = await cut(await longThread());
  const from = (first: number) => ({ loaded: range(first, LENGTH + 1), omitted: range(1, first - 1) });
  for (const first of [1, 64, 65, 100, 128, 129]) expect(await load(head, first)).toEqual(from(first));

  await store.sql(`UPDATE $agui_runs SET id_hashes = '' WHERE thread = $1 AND seq <= 128`, [head.lease.threadPk]);
  expect(await load(head)).toEqual(from(CUT));
});

test('a branch from an early run is loaded whole, and a run without hashes is always loaded', async () => {
  const before = await longThread();
  await store.sql(`UPDATE $agui_runs SET id_hashes = NULL WHERE thread = $1 AND seq = 70`, [before.lease.threadPk]);
  const head = await cut(before);
  expect((await load(head)).loaded).toEqual([70, ...range(CUT, LENGTH + 1)]);

  await complete(store, runAfter(head, { parent: { seq: 2 } }));
  const omitted = range(3, LENGTH + 1).filter((seq) => seq !== 70);
  expect(await load(head)).toEqual({ loaded: [1, 2, 70, LENGTH + 2], omitted });
});
