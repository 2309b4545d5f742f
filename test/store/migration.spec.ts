import { MIGRATIONS } from '../../src/sessions/postgres/migrator.js';
import { freshDatabase } from '../support/database.js';
import { approval, AWKWARD, begin, ending, openStore, runAfter, said, type TestStore } from './support.js';

let store: TestStore;
const keyOf = (threadId: string) => ({ tenant: 'acme', userId: 'ann', threadId });
const load = async (threadId: string) => (await store.runs.load(keyOf(threadId)))!;
const startOf = (seq: number) => new Date(seq * 1000).toISOString();
/** Release 0.1.0 stored titles and records as they were, so they have no NUL. */
const LIKE_A_TAG = '\x01json:"a"\x1e';

const result = (content: string, more = {}) => ({ id: content, role: 'tool', toolCallId: 'call', content, ...more });
const results = [
  result('Outcome unknown: the run ended.'),
  result(`Not run: the user denied this call. Reason: ${AWKWARD}`, { metadata: { [AWKWARD]: AWKWARD } }),
  result('Not answered: this call did not run.'),
  result('Error: the tool failed.'),
  result('Invalid arguments: no.'),
  result('There is no tool x.'),
  result('No Error: fine'),
  said('Error: said by a user'),
];
const asked = { question: 'digest', earlier: [] };
const raised = {
  approved: approval(AWKWARD),
  denied: approval('denied'),
  cancelled: approval('cancelled'),
  expired: approval('expired'),
  answered: {
    ...approval(''),
    interrupt: { id: 'answered', reason: 'input_required' },
    continuation: { kind: 'tool', asked },
  },
  pending: approval('pending'),
};
const yes = { status: 'resolved', payload: { approved: true, reason: AWKWARD } };
const answered = {
  approved: { ...raised.approved, answer: yes },
  denied: { ...raised.denied, answer: { status: 'resolved', payload: { approved: 'true' } } },
  cancelled: { ...raised.cancelled, answer: { status: 'cancelled' } },
  expired: { ...raised.expired, answer: { status: 'cancelled', expired: true } },
  answered: { ...raised.answered, answer: yes },
};
const started = Object.values(answered).map((entry) => ({ ...entry, started: true }));
const opening = (more = {}) => ({ request: 'digest', input: [], ...more });
const hello = said(AWKWARD);

/** Each thread's runs, as release 0.1.0 wrote them. */
const THREADS: Record<string, { opening: object; ending?: object; closing?: object }[]> = {
  payloads: [
    {
      opening: opening({
        input: [hello],
        sent: { [AWKWARD]: 'sent' },
        resent: 2,
        state: 'before',
        pendingToolCallIds: ['a'],
      }),
      ending: { output: results, state: 'after', aliases: { a: AWKWARD }, framework: 'any' },
      closing: { type: 'RUN_FINISHED', result: { text: AWKWARD } },
    },
  ],
  decisions: [
    { opening: opening(), ending: { output: [], interrupts: Object.values(raised) } },
    {
      opening: opening({ interrupts: [answered.answered, raised.pending] }),
      ending: { output: [], interrupts: [answered.answered, raised.pending] },
    },
    {
      opening: opening({ interrupts: [...started, raised.pending] }),
      ending: { output: [], interrupts: [raised.pending, approval('later')] },
    },
  ],
  replaced: [
    { opening: opening(), ending: { output: [], interrupts: [approval('old')] } },
    { opening: opening(), ending: { output: [], interrupts: [approval('new')] } },
  ],
  lost: [
    { opening: opening(), ending: { output: [], interrupts: [raised.approved, raised.pending] } },
    { opening: opening({ interrupts: [started[0], raised.pending] }) },
  ],
};

beforeAll(async () => {
  const database = freshDatabase();
  const old = await openStore(database);
  const prefix = database.schema ? `${database.schema}.` : '';
  await old.sql(MIGRATIONS[1].downSql(prefix).join(';'));
  for (const [index, [threadId, runs]] of Object.entries(THREADS).entries()) {
    // From 14, so that the ids cross from one hexadecimal digit to two.
    const id = 14 + index;
    await old.sql(
      `INSERT INTO $agui_threads (id, tenant, user_id, thread_id, title, agent, last_seq, updated_at)
      VALUES ($1, 'acme', 'ann', $2, $3, 'agent', $4, 'epoch')`,
      [id, threadId, LIKE_A_TAG, runs.length],
    );
    for (const [before, run] of runs.entries()) {
      await old.sql(
        `INSERT INTO $agui_runs (thread, seq, run_id, agent, status, size, opening, ending, closing, lease,
          lease_expires_at, stop_requested, started_at)
        VALUES ($1, $2, 'run', 'agent', $3, 0, $4, $5, $6, gen_random_uuid(), $7, true, $8)`,
        [
          id,
          before + 1,
          run.ending ? 'completed' : 'running',
          ...[run.opening, run.ending, run.closing].map((value) => JSON.stringify(value)),
          run.ending ? null : startOf(0),
          startOf(before + 1),
        ],
      );
    }
  }
  await old.sql("INSERT INTO $agui_records VALUES (14, 'key', 1, $1)", [LIKE_A_TAG]);
  await old.sql("INSERT INTO $agui_states VALUES (14, 'after', 1, $1)", [JSON.stringify(AWKWARD)]);
  await old.close();
  store = await openStore(database);
});
afterAll(() => store.close());

test('payloads get their new keys, and keep every character', async () => {
  const {
    threadPk,
    runs: [{ input, output }],
  } = await load('payloads');
  expect(input).toEqual({
    messages: [hello],
    requestDigest: 'digest',
    originalDigests: { [AWKWARD]: 'sent' },
    resentEvents: 2,
    stateDigest: 'before',
    pendingToolCallIds: ['a'],
  });
  expect(output).toEqual({
    messages: expect.any(Array),
    stateDigest: 'after',
    aliases: { a: AWKWARD },
    framework: 'any',
    result: { text: AWKWARD },
  });
  const thread = { threadPk, owner: keyOf('payloads') };
  expect(await store.threads.readState(thread, 'after')).toBe(JSON.stringify(AWKWARD));
  expect(await store.threads.listRecords(thread, [''])).toEqual([['key', LIKE_A_TAG]]);
  expect((await store.threads.find(keyOf('payloads')))!.title).toBe(LIKE_A_TAG);
});

test("the release's own result texts become statuses", async () => {
  const statuses = ['unknown', 'not_run', 'not_run', 'failed', 'failed', 'failed'];
  const tagged = results.map((message: any, index) =>
    statuses[index] ? { ...message, metadata: { ...message.metadata, callStatus: statuses[index] } } : message,
  );
  expect((await load('payloads')).runs[0].output!.messages).toEqual(tagged);
});

test('interrupts become rows, with who decided and when', async () => {
  const decided = { seq: 1, decidedBy: 'ann', decidedAt: startOf(3), resumedBy: 3 };
  expect((await load('decisions')).interrupts).toEqual([
    { ...answered.approved, ...decided, ordinal: 0, status: 'approved' },
    { ...answered.denied, ...decided, ordinal: 1, status: 'denied' },
    { ...answered.cancelled, ...decided, ordinal: 2, status: 'cancelled' },
    { ...raised.expired, ...decided, ordinal: 3, status: 'expired', decidedBy: undefined },
    { ...answered.answered, ...decided, ordinal: 4, status: 'answered', decidedAt: startOf(2) },
    { ...raised.pending, seq: 1, ordinal: 5, status: 'pending' },
    { ...approval('later'), seq: 3, ordinal: 0, status: 'pending' },
  ]);
});

test('an interrupt that a new branch left behind is superseded', async () => {
  expect((await load('replaced')).interrupts).toEqual([
    { ...approval('old'), seq: 1, ordinal: 0, status: 'superseded', decidedAt: startOf(2) },
    { ...approval('new'), seq: 2, ordinal: 0, status: 'pending' },
  ]);
});

test('threads keep their order', async () => {
  const threads = await store.threads.list(keyOf(''), { archived: [false], limit: 9 });
  expect(threads.map(({ threadId }) => threadId)).toEqual(Object.keys(THREADS).reverse());
});

test('a run that was left running can be ended, and its thread goes on', async () => {
  expect((await load('lost')).interrupts).toMatchObject([{ status: 'approved', resumedBy: 2 }, { status: 'pending' }]);
  const [run] = await store.runs.claimAbandoned();
  expect(run).toMatchObject({ threadId: 'lost', input: { messages: [] } });
  expect(await store.runs.stopRequests()).toEqual([{ uid: run.lease.uid, reason: 'stop' }]);
  expect(await store.runs.finish(ending(run))).toBe(true);
  await begin(store, runAfter({ key: keyOf('lost'), lease: run.lease }));
});
