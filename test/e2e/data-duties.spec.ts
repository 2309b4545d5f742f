import { AguiAgent, AguiService } from 'nestjs-agui';
import { Database } from 'nestjs-agui/store';
import { Accounts } from '../../examples/docs/operations.js';
import { startApp, userMessage, type TestApp } from '../support/app.js';
import { aborted, contents } from '../support/scripted-agent.js';
import { framesOf, take, until } from '../support/sse.js';

/** Leaves the user's text in every place that a run can: messages, state, native items and records. */
class HoardingAdapter {
  framework = 'hoarder';
  capabilities = {};
  async *stream(_, { run, keep, records, addUsage }) {
    addUsage({ inputTokens: 10, outputTokens: 5 });
    keep([run.text]);
    run.state.update({ last: run.text });
    await records.put([[run.runId, run.text]]);
    yield `re: ${run.text}`;
    if (run.text.endsWith('hang')) await aborted(run);
  }
}

@AguiAgent({ name: 'agent', adapter: HoardingAdapter })
class HoardingAgent {
  create() {}
}

let app: TestApp;
let agui: AguiService;
beforeAll(async () => {
  app = await startApp({ providers: [HoardingAgent, Accounts] });
  agui = app.nest.get(AguiService);
});
afterAll(() => app.close());

const say = (user: string, threadId: string, text: string, id?: string) =>
  app.run('agent', { threadId, messages: [userMessage(text, id)] }, { user });

/** Every row of every table in the module's schema, as text. */
async function dump(of: TestApp) {
  const { sql } = of.nest.get(Database);
  const tables = await sql.query<any>('SELECT tablename FROM pg_tables WHERE schemaname = $1', [
    of.database.schema ?? 'public',
  ]);
  const rows = await Promise.all(
    tables.map(({ tablename }) => sql.query<any>(`SELECT t::text AS row FROM ${sql.prefix}${tablename} t`)),
  );
  return Object.fromEntries(
    tables.map(({ tablename }, index) => [tablename, rows[index].map(({ row }) => row).join('\n')]),
  );
}

test('erase stops live runs, and leaves none of the text or identifiers of the user', async () => {
  await say('acme/LEAVER', 'LEAVER-thread', 'LEAVER text');
  await say('acme/stayer', 't', 'kept');
  await say('other/leaver', 't', 'kept');
  const live = framesOf(await app.post('agent', { messages: [userMessage('LEAVER hang')] }, { user: 'acme/LEAVER' }));
  await take(live, ({ type }) => type === 'TEXT_MESSAGE_CONTENT');
  const holding = Object.entries(await dump(app)).filter(([, rows]) => rows.includes('LEAVER'));
  expect(holding).toHaveLength(6);

  expect(await agui.erase({ tenant: 'acme', userId: 'LEAVER' })).toEqual({ threads: 2 });
  expect((await take(live)).at(-1)!.event.outcome).toEqual({ type: 'cancelled' });
  expect(JSON.stringify(await dump(app))).not.toContain('LEAVER');
  expect((await app.json('/threads', { user: 'acme/stayer' })).threads).toHaveLength(1);
  expect(await agui.usage({ tenant: 'acme', groupBy: ['userId'] })).toMatchObject([
    { userId: '', totalTokens: 30 },
    { userId: 'stayer', totalTokens: 15 },
  ]);

  await agui.erase({ tenant: 'acme' });
  expect(JSON.stringify(await dump(app))).not.toMatch(/acme|stayer/);
  expect((await app.json('/threads', { user: 'other/leaver' })).threads).toHaveLength(1);
});

test.each([{}, { tenant: '' }, { tenant: 'other', userId: undefined }, { user: 'x' }])(
  'erase refuses the subject %o',
  async (subject) => {
    await expect(agui.erase(subject as any)).rejects.toMatchObject({ code: 'invalid_input' });
  },
);

test('export has every thread and branch of the subject, and nobody else', async () => {
  await say('big/ann', 'edited', 'first', 'm');
  await say('big/ann', 'edited', 'second', 'm');
  await Promise.all(Array.from({ length: 101 }, (_, index) => say(`big/user${index}`, 't', 'hi')));
  const owners = new Set();
  for await (const { userId } of agui.export({ tenant: 'big' })) owners.add(userId);
  expect(owners.size).toBe(102);

  const [thread, ...others] = await app.nest.get(Accounts).close('big', 'ann');
  expect([thread, others]).toMatchObject([
    { tenant: 'big', userId: 'ann', threadId: 'edited', state: { last: 'second' } },
    [],
  ]);
  expect(thread.runs.map(({ messages, state }) => [contents(messages), state])).toEqual([
    [['first', 're: first'], { last: 'first' }],
    [['second', 're: second'], { last: 'second' }],
  ]);
});

test('usage outlives a deleted thread, of which no other row is left', async () => {
  await say('shop/bo', 'GONE', 'GONE');
  await app.fetch('/threads/GONE', { method: 'DELETE', user: 'shop/bo' });
  expect(JSON.stringify(await dump(app))).not.toContain('GONE');
  const hour = 3_600_000;
  expect(
    await app.nest.get(Accounts).bill('shop', new Date(Date.now() - hour), new Date(Date.now() + hour)),
  ).toMatchObject([
    {
      model: '',
      periodStart: expect.stringMatching(/T00:00:00.000Z$/),
      runs: 1,
      inputTokens: 10,
      outputTokens: 5,
      totalTokens: 15,
    },
  ]);
  expect(await agui.usage({ tenant: 'shop', to: new Date(Date.now() - hour) })).toMatchObject([
    { runs: 0, totalTokens: 0 },
  ]);
});

test('retention deletes idle threads, and not one that is running', async () => {
  const brief = await startApp({ providers: [HoardingAgent], options: { retention: { threadsMs: 200 } } });
  try {
    await brief.post(
      'agent',
      { threadId: 'running', messages: [userMessage('hang')] },
      { query: 'onDisconnect=continue' },
    );
    await brief.run('agent', { threadId: 'idle', messages: [userMessage('hi')] });
    await until(async () => (await brief.fetch('/threads/idle')).status === 404);
    expect((await brief.json('/threads')).threads).toMatchObject([{ threadId: 'running' }]);
  } finally {
    await brief.close();
  }
}, 40_000);
