import { randomUUID } from 'node:crypto';
import type { NewRun } from '../../src/sessions/run.store.js';
import type { Lease } from '../../src/sessions/stored.js';
import { encryptionWith } from '../encryption/keys.js';
import { freshDatabase, postgresUrl } from '../support/database.js';
import {
  approval,
  AWKWARD,
  begin,
  chunk,
  closing,
  complete,
  ending,
  firstRun,
  newKey,
  openStore,
  rowsOf,
  runAfter,
  said,
  used,
  type TestStore,
} from './support.js';

describe.each([...(postgresUrl ? ['Postgres'] : []), 'embedded', 'encrypted'])('the %s store', (kind) => {
  let store: TestStore;
  beforeAll(async () => {
    const database = freshDatabase({ embedded: kind === 'embedded' || !postgresUrl });
    store = await openStore(database, kind === 'encrypted' ? encryptionWith('a') : undefined);
  });
  afterAll(() => store.close());

  const writes = (lease: Lease) =>
    Promise.all([
      store.runs.renew(lease),
      store.runs.reviseInput(lease, { messages: [], requestDigest: 'other' }),
      store.journal.append(lease, chunk(1, 'a')),
      store.journal.replace(lease, chunk(1, 'b')),
      store.threads.putRecords(lease, [['key', 'value']]),
      store.usage.record(lease, [used(1)]),
      store.runs.finish(ending({ lease })),
    ]);
  const ALL_REFUSED = Array(7).fill(false);

  /** A thread with a row in every table, whose second run is running. */
  async function fullThread(key = newKey()) {
    const first = firstRun({ key, state: { digest: 'd', json: '{}' } });
    await complete(store, first, { chunk: chunk(1, 'a'), raised: [approval('i')] });
    const run = await begin(store, runAfter(first));
    await store.threads.putRecords(run.lease, [['key', 'value']]);
    return run;
  }

  describe('runs', () => {
    test('every payload comes back as it went in', async () => {
      const input = { messages: [said(AWKWARD)], requestDigest: 'digest' };
      const state = { digest: 'd', json: JSON.stringify(AWKWARD) };
      const first = await begin(store, firstRun({ title: AWKWARD, input, state }));
      const { key, lease } = first;
      await store.threads.putRecords(lease, [
        ['a', AWKWARD],
        ['b', ''],
      ]);
      const output = { messages: [], result: AWKWARD };
      const end = ending(first, {
        output,
        native: AWKWARD,
        chunk: chunk(2, AWKWARD, 'b'),
        closing: closing({ result: AWKWARD }),
        raised: [approval(AWKWARD)],
      });
      await store.runs.finish(end);
      const answer = { status: 'resolved' as const, payload: AWKWARD };
      const decided = {
        seq: 1,
        ordinal: 0,
        status: 'approved' as const,
        answer,
        decidedBy: 'ann',
        resumedBy: 2,
        decidedAt: '2027-01-02T03:04:05.678Z',
      };
      await begin(store, runAfter(first, { interrupts: [decided] }));

      const loaded = (await store.runs.load(key))!;
      expect(loaded.runs[0]).toMatchObject({
        seq: 1,
        uid: lease.uid,
        status: 'completed',
        input,
        output,
        native: AWKWARD,
      });
      expect(loaded.interrupts).toEqual([{ ...approval(AWKWARD), ...decided }]);
      expect(await store.threads.interrupts(lease, [1])).toEqual(loaded.interrupts);
      expect((await store.threads.find(key))!.title).toBe(AWKWARD);
      expect(await store.threads.readState(lease, 'd')).toBe(state.json);
      expect(await store.threads.listRecords(lease, [''])).toEqual([
        ['a', AWKWARD],
        ['b', ''],
      ]);
      expect(await store.journal.read(lease, 0)).toEqual({ chunks: [end.chunk], closing: end.closing });
    });

    test('a payload with an unknown tag is an error that names the tag', async () => {
      const { key, lease } = await complete(store);
      await store.sql('UPDATE $agui_runs SET input = $2 WHERE thread = $1', [lease.threadPk, '\x01future:secret']);
      await expect(store.runs.load(key)).rejects.toThrow('unknown encoding "future".');
    });

    test('of runs that begin together on one thread, one wins, and bystanders are unharmed', async () => {
      const key = newKey();
      const rivals = [firstRun({ key }), firstRun({ key }), firstRun({ key })];
      const created = await Promise.all(rivals.map((run) => store.runs.begin(run)));
      expect(created.filter(Boolean)).toHaveLength(1);
      const first = rivals[created.indexOf(true)];
      await store.runs.finish(ending(first));
      const [bystander, ...next] = await Promise.all(
        [firstRun(), runAfter(first), runAfter(first)].map((run) => store.runs.begin(run)),
      );
      expect([bystander, next.filter(Boolean).length]).toEqual([true, 1]);
    });

    test("a run begins only on its owner's thread, and changes nothing if it is refused", async () => {
      const first = await complete(store, firstRun(), { raised: [approval('i')] });
      const interrupts = [{ seq: 1, ordinal: 0, status: 'denied' as const }];
      const wrong = [
        ...['tenant', 'userId', 'threadId'].map((part) => ({ key: { ...first.key, [part]: 'other' } })),
        { headUid: randomUUID() },
        { headUid: undefined },
      ];
      for (const changes of wrong)
        expect(await store.runs.begin(runAfter(first, { interrupts, ...changes }))).toBe(false);
      expect(await store.runs.load(first.key)).toMatchObject({
        runs: [{ seq: 1 }],
        interrupts: [{ status: 'pending' }],
      });
    });

    test('a load after a known run has only what was added or changed since', async () => {
      const first = await complete(store, firstRun(), { raised: [approval('a'), approval('b')] });
      const { threadPk } = first.lease;
      expect(await store.runs.load(first.key, first.lease)).toEqual({
        threadPk,
        partial: true,
        runs: [],
        interrupts: [],
        omittedIds: '',
      });
      const interrupts = [{ seq: 1, ordinal: 1, status: 'superseded' as const }];
      await complete(store, runAfter(first, { interrupts }), { raised: [approval('c')] });
      expect(await store.runs.load(first.key, first.lease)).toMatchObject({
        partial: true,
        runs: [{ seq: 2 }],
        interrupts: [
          { ...approval('b'), status: 'superseded' },
          { ...approval('c'), seq: 2, ordinal: 0, status: 'pending' },
        ],
      });
      expect(await store.threads.interrupts(first.lease, [1])).toMatchObject(['a', 'b', 'c'].map(approval));
      expect(await store.threads.interrupts(first.lease, [])).toMatchObject([approval('a'), approval('c')]);
      expect(await store.runs.load(newKey())).toBeUndefined();
    });

    test('a finish can be repeated, and counts once', async () => {
      const run = await begin(store);
      const end = ending(run, {
        usage: [used(5)],
        raised: [approval('i')],
      });
      expect([await store.runs.finish(end), await store.runs.finish(end)]).toEqual([true, true]);
      expect(await store.usage.query({ tenant: run.key.tenant })).toMatchObject([{ runs: 1, totalTokens: 5 }]);
      expect(await store.runs.renew(run.lease)).toBe(false);
    });

    test('a lease that ran out writes nothing, and its run is claimed once', async () => {
      const run = await begin(store);
      expect(await writes({ ...run.lease, token: randomUUID() })).toEqual(ALL_REFUSED);
      expect(await store.runs.renew(run.lease)).toBe(true);
      await store.sql("UPDATE $agui_runs SET lease_expires_at = now() - interval '1s' WHERE uid = $1", [run.lease.uid]);
      expect(await writes(run.lease)).toEqual(ALL_REFUSED);
      const claimed = (await Promise.all([store.runs.claimAbandoned(), store.runs.claimAbandoned()])).flat();
      const lease = { ...run.lease, token: expect.any(String) };
      expect(claimed).toEqual([
        { lease, threadId: run.key.threadId, runId: 'run-1', input: run.input, lastEvent: 0, journalBytes: 0 },
      ]);
      expect(await writes(run.lease)).toEqual(ALL_REFUSED);
      expect(await store.runs.finish(ending(claimed[0]))).toBe(true);
    });

    test('the first reason to stop stands, and the finish has the last word', async () => {
      const run = await begin(store);
      const { token: _, ...ref } = run.lease;
      await store.runs.requestStop(ref, 'superseded');
      expect(await store.runs.requestStop(ref, 'stop')).toBe(true);
      expect(await store.runs.stopRequests()).toEqual([{ uid: ref.uid, reason: 'superseded' }]);
      expect(await store.runs.running({ tenant: run.key.tenant })).toEqual([ref]);
      expect(await store.runs.running({ tenant: run.key.tenant, userId: 'bob' })).toEqual([]);
      expect((await store.runs.load(run.key))!.runs[0].cancelReason).toBeUndefined();
      await store.runs.finish(ending(run, { status: 'cancelled', cancelReason: 'shutdown' }));
      expect(await store.runs.requestStop(ref, 'stop')).toBe(false);
      expect(await store.runs.stopRequests()).toEqual([]);
      expect(await store.runs.list(ref)).toMatchObject([
        { status: 'cancelled', cancelReason: 'shutdown', attempts: 1 },
      ]);
    });

    test('a failure is on every read, and an entry that only changes the state does not hide it', async () => {
      const failure = { status: 'failed' as const, closing: closing({ type: 'RUN_ERROR', message: 'No.' }) };
      const first = await complete(store, firstRun(), failure);
      const entry = await begin(store, runAfter(first, { runId: undefined }));
      const {
        key,
        lease: { threadPk },
      } = first;
      const failed = { status: 'failed', error: { code: 'agent_error', message: 'No.' } };
      expect(await store.threads.find(key)).toMatchObject({
        status: 'failed',
        head: { threadPk, seq: 2, uid: entry.lease.uid },
      });
      expect((await store.runs.load(key))!.runs).toMatchObject([failed, { status: 'completed' }]);
      expect(await store.runs.branch(first.lease, { seq: 1 })).toMatchObject([failed]);
      await begin(store, runAfter(entry));
      expect(await store.runs.list(first.lease)).toMatchObject([
        failed,
        { seq: 3, previousRunId: 'run-1', status: 'running' },
      ]);
      expect(await store.runs.find(key)).toMatchObject({ seq: 3, running: true });
      expect(await store.runs.find(key, 'run-1')).toEqual({
        threadPk,
        owner: first.lease.owner,
        seq: 1,
        uid: first.lease.uid,
        running: false,
      });
    });

    test('a revised input replaces the title only if nobody has renamed the thread', async () => {
      const { key, lease } = await begin(store, firstRun({ title: 'secret' }));
      const input = { messages: [said('masked')], requestDigest: 'digest' };
      expect(await store.runs.reviseInput(lease, input, { from: 'secret', to: 'masked' })).toBe(true);
      await store.runs.reviseInput(lease, input, { from: 'secret', to: 'again' });
      expect((await store.threads.find(key))!.title).toBe('masked');
      await store.runs.reviseInput(lease, input, { from: 'masked' });
      expect((await store.threads.find(key))!.title).toBe('');
      expect((await store.runs.load(key))!.runs[0].input).toEqual(input);
    });

    test('branches and stretches follow the forks', async () => {
      let run = await complete(store);
      const { threadPk } = run.lease;
      for (const parent of [{ seq: 1 }, { seq: 2 }, { seq: 3, cut: 1 }, { seq: 4 }, { seq: 1 }, undefined]) {
        run = await complete(store, runAfter(run, { parent }));
      }
      await begin(store, runAfter(run, { runId: undefined }));
      expect(await store.runs.stretches(threadPk)).toEqual([
        { first: 1, last: 3, runId: 'run-3' },
        { first: 4, last: 5, runId: 'run-5', parent: { seq: 3, cut: 1 } },
        { first: 6, last: 6, runId: 'run-6', parent: { seq: 1 } },
        { first: 7, last: 8, runId: 'run-7' },
      ]);
      const branch = async (seq: number, messages?: number) =>
        (await store.runs.branch(run.lease, { seq }, messages)).map((run) => run.seq);
      expect([await branch(6), await branch(5), await branch(5, 4)]).toEqual([
        [6, 1],
        [5, 4, 3, 2, 1],
        [5, 4, 3],
      ]);
    });
  });

  describe('after the database forgets its latest commits', () => {
    test('a run that took the place of a lost one is never taken for it', async () => {
      const first = await complete(store);
      const lost = await begin(store, runAfter(first));
      await store.sql('DELETE FROM $agui_runs WHERE uid = $1', [lost.lease.uid]);
      await store.sql('UPDATE $agui_threads SET last_seq = 1, head_uid = $1 WHERE head_uid = $2', [
        first.lease.uid,
        lost.lease.uid,
      ]);
      expect(await store.runs.begin(runAfter(lost))).toBe(false);

      const other = await begin(store, runAfter(first));
      await store.journal.append(other.lease, chunk(1, 'private'));
      expect(await store.runs.begin(runAfter(lost))).toBe(false);
      expect(await writes({ ...lost.lease, token: other.lease.token })).toEqual(ALL_REFUSED);
      expect(await store.runs.requestStop(lost.lease, 'stop')).toBe(false);
      expect(await store.journal.read(lost.lease, 0)).toBeUndefined();
      expect(await store.runs.load(first.key, lost.lease)).toMatchObject({
        partial: false,
        runs: [{ seq: 1 }, { uid: other.lease.uid }],
      });
    });

    test('a thread that took the key of a lost one is never taken for it', async () => {
      const lost = await complete(store);
      await store.sql('DELETE FROM $agui_runs WHERE thread = $1', [lost.lease.threadPk]);
      await store.sql('DELETE FROM $agui_threads WHERE id = $1', [lost.lease.threadPk]);
      const other = await complete(store, firstRun({ key: lost.key }));
      expect(await store.runs.begin(runAfter(lost))).toBe(false);
      expect(await store.runs.load(lost.key, lost.lease)).toMatchObject({
        threadPk: other.lease.threadPk,
        partial: false,
        runs: [{ seq: 1 }],
      });
    });
  });

  describe('the journal', () => {
    test('is read after a cursor, and a chunk can be replaced', async () => {
      const { lease } = await begin(store);
      expect(await store.journal.read(lease, 0)).toEqual({ chunks: [] });
      for (const entry of [chunk(2, 'a', 'b'), chunk(3, 'c'), chunk(3, 'c')]) await store.journal.append(lease, entry);
      expect(await store.journal.replace(lease, chunk(3, 'masked'))).toBe(true);
      expect(await store.journal.read(lease, 2)).toEqual({ chunks: [chunk(3, 'masked')] });
    });

    test('is read in pieces of a bounded size, with at least one chunk in each', async () => {
      const run = await begin(store);
      const sizes = [10, 3e6, 9e5, 9e5, 9e5, 10];
      for (const [index, size] of sizes.entries())
        // Encrypted, a chunk takes a third more.
        await store.journal.append(run.lease, chunk(index + 1, 'x'.repeat(kind === 'encrypted' ? size * 0.75 : size)));
      await store.runs.finish(ending(run));
      const pieces: number[][] = [];
      for (let after = 0; after < sizes.length; after = pieces.at(-1)!.at(-1)!) {
        const read = (await store.journal.read(run.lease, after))!;
        expect(read.closing).toEqual(closing());
        pieces.push(read.chunks.map(({ lastEvent }) => lastEvent));
      }
      expect(pieces).toEqual([[1], [2], [3, 4], [5, 6]]);
    });

    test('expires only for finished runs', async () => {
      const [finished, running] = [await complete(store, firstRun(), { chunk: chunk(1, 'a') }), await begin(store)];
      await store.journal.append(running.lease, chunk(1, 'a'));
      await store.sql("UPDATE $agui_events SET created_at = now() - interval '1 day'");
      while (await store.journal.expire(60_000));
      expect(await store.journal.read(finished.lease, 0)).toEqual({ chunks: [], closing: closing() });
      expect(await store.journal.read(running.lease, 0)).toEqual({ chunks: [chunk(1, 'a')] });
    });
  });

  describe('threads', () => {
    test('are listed newest first, in pages, and only for their owner', async () => {
      const owner = { tenant: randomUUID(), userId: 'ann' };
      for (const threadId of 'abc') await complete(store, firstRun({ key: { ...owner, threadId }, agent: threadId }));
      await complete(store, firstRun({ key: newKey({ ...owner, userId: 'bob' }) }));
      await store.sql('UPDATE $agui_threads SET updated_at = to_timestamp(ascii(agent)) WHERE tenant = $1', [
        owner.tenant,
      ]);
      expect(await store.threads.update({ ...owner, threadId: 'b' }, { archived: true })).toMatchObject({
        archived: true,
      });
      expect(await store.threads.update({ ...owner, threadId: 'b' }, { title: 'B' })).toMatchObject({
        archived: true,
        title: 'B',
      });
      expect(await store.threads.update(newKey(), { title: 'B' })).toBeUndefined();

      const list = async (filter: object) =>
        (await store.threads.list(owner, { archived: [false, true], limit: 9, ...filter }))
          .map(({ threadId }) => threadId)
          .join('');
      const { updatedAt, head } = (await store.threads.update({ ...owner, threadId: 'c' }, {}))!;
      const filters = [
        {},
        { limit: 2 },
        { archived: [false] },
        { agent: 'a' },
        { before: { updatedAt, threadPk: head.threadPk } },
      ];
      expect(await Promise.all(filters.map(list))).toEqual(['cba', 'cb', 'ca', 'a', 'ba']);
      const keys = await store.threads.keys({ tenant: owner.tenant }, { ...owner, threadId: 'b' });
      expect(keys).toMatchObject([{ ...owner, threadId: 'c' }, { userId: 'bob' }]);
    });

    test('records are found by prefix, replaced and removed', async () => {
      const { lease } = await begin(store);
      await store.threads.putRecords(lease, [
        ['a/1', 'old'],
        ['a/2', 'x'],
        ['b/1', 'y'],
      ]);
      await store.threads.putRecords(lease, [
        ['a/1', 'new'],
        ['a/2', null],
      ]);
      expect(await store.threads.listRecords(lease, ['a/', 'a'])).toEqual([['a/1', 'new']]);
    });

    test('a deletion leaves nothing, and ends the lease', async () => {
      const [run, kept] = [await fullThread(), await fullThread()];
      expect([await store.threads.delete(run.key), await store.threads.delete(run.key)]).toEqual([true, false]);
      expect(await writes(run.lease)).toEqual(ALL_REFUSED);
      expect([await rowsOf(store, run), await rowsOf(store, kept)]).toEqual([0, 6]);
    });

    /** Deletes the thread while its contents cannot be purged. */
    async function deleteHalfway({ key }: NewRun) {
      await store.sql('ALTER TABLE $agui_events RENAME TO agui_away');
      await expect(store.threads.delete(key)).rejects.toThrow('does not exist');
      await store.sql('ALTER TABLE $agui_away RENAME TO agui_events');
    }

    test('a deletion that is cut short has already hidden the thread, and a purge finishes it', async () => {
      const run = await fullThread();
      await deleteHalfway(run);
      expect(await store.threads.find(run.key)).toBeUndefined();
      expect(await store.journal.read(run.lease, 0)).toBeUndefined();
      expect(await writes(run.lease)).toEqual(ALL_REFUSED);
      const again = await begin(store, firstRun({ key: run.key }));
      while (await store.threads.purge());
      expect([await rowsOf(store, run), await rowsOf(store, again)]).toEqual([0, 1]);
    });

    test("an erasure takes only its owners' threads, and their unfinished deletions", async () => {
      const tenant = randomUUID();
      const [halfway, whole] = [await fullThread(newKey({ tenant })), await fullThread(newKey({ tenant }))];
      const bobs = await Promise.all(
        Array.from({ length: 120 }, () => begin(store, firstRun({ key: newKey({ tenant, userId: 'bob' }) }))),
      );
      await deleteHalfway(halfway);
      expect(await store.threads.erase({ tenant, userId: 'ann' })).toBe(1);
      expect([await rowsOf(store, halfway), await rowsOf(store, whole), await rowsOf(store, bobs[0])]).toEqual([
        0, 0, 1,
      ]);
      expect(await store.threads.erase({ tenant })).toBe(120);
    });

    test('only idle threads expire', async () => {
      const [idle, running, recent] = [await complete(store), await begin(store), await complete(store)];
      const ids = [idle, running].map(({ lease }) => lease.threadPk);
      await store.sql("UPDATE $agui_threads SET updated_at = now() - interval '1 day' WHERE id = ANY($1)", [ids]);
      while (await store.threads.expire(3_600_000));
      expect(await Promise.all([idle, running, recent].map((run) => rowsOf(store, run)))).toEqual([0, 1, 1]);
    });
  });

  test('usage is counted once across the leases of a run, and only an estimate is replaced', async () => {
    const { key, lease } = await begin(store, firstRun({ key: newKey({ tenant: randomUUID() }) }));
    const [first, cut] = [used(10, { model: 'a' }), used(300, { model: 'a', estimated: true })];
    const early = { ...first, totalTokens: 4, estimated: true };
    await store.usage.record(lease, [early]);
    await store.journal.append(lease, chunk(1, 'a'), [first, cut]);
    await store.usage.record(lease, [early]);
    await store.sql("UPDATE $agui_runs SET lease_expires_at = now() - interval '1s' WHERE uid = $1", [lease.uid]);
    const next = (await store.runs.claimAbandoned()).find((run) => run.lease.uid === lease.uid)!;
    await store.journal.append(lease, chunk(2, 'b'), [used(5000)]);
    expect(await store.usage.reported(next.lease)).toEqual([{ model: 'a', inputTokens: 10, totalTokens: 10 }]);
    await store.runs.finish(ending(next, { usage: [used(20, { model: 'b' })] }));
    expect(await store.usage.query({ tenant: key.tenant })).toMatchObject([
      { runs: 1, totalTokens: 330, estimatedTokens: 300 },
    ]);
  });

  test('usage is grouped, outlives its thread, and loses its names', async () => {
    const [tenant, agent] = [randomUUID(), randomUUID()];
    for (const userId of ['bob', 'ann', 'ann']) {
      await complete(store, firstRun({ key: newKey({ tenant, userId }), agent }), {
        usage: [used(7)],
      });
    }
    await store.sql("UPDATE $agui_usage SET created_at = '2027-03-04T05:06Z' WHERE agent = $1", [agent]);
    await store.threads.erase({ tenant });
    const byOwner = () =>
      store.usage.query({ agent, groupBy: ['tenant', 'userId'], period: 'month', from: new Date(0) });
    const periodStart = '2027-03-01T00:00:00.000Z';
    expect(await byOwner()).toMatchObject([
      { tenant, userId: 'ann', runs: 2, totalTokens: 14, periodStart },
      { userId: 'bob' },
    ]);
    expect(await store.usage.query({ agent, userId: 'ann' })).toMatchObject([{ runs: 0 }]);
    expect(await store.usage.query({ agent, to: new Date(0) })).toMatchObject([{ runs: 0 }]);
    await store.usage.anonymise({ tenant, userId: 'ann' });
    expect(await byOwner()).toMatchObject([{ tenant, userId: '', runs: 2 }, { userId: 'bob' }]);
    await store.usage.anonymise({ tenant });
    expect(await byOwner()).toMatchObject([{ tenant: '', userId: '', runs: 3 }]);
  });
});
