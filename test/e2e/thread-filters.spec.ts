import { AguiService, SessionRepository } from 'nestjs-agui';
import { AguiClient } from 'nestjs-agui/client';
import { encryptionWith } from '../encryption/keys.js';
import { complete, firstRun } from '../store/support.js';
import { startApp, userMessage, type TestApp } from '../support/app.js';
import { scriptedAgent } from '../support/scripted-agent.js';

const TITLES = [
  'March invoice',
  'Invoice for APRIL',
  '100% of a_b',
  "O'Brien \\ :status",
  'Straße CAFÉ',
  'ΟΔΟΣ 請求書',
];

describe.each([
  ['plain', undefined],
  ['encrypted', encryptionWith('k1')],
])('%s threads', (_, encryption) => {
  const agent = scriptedAgent();
  let app: TestApp;
  let client: AguiClient;
  const titles = async (query: object) => (await client.listThreads(query)).threads.map(({ title }) => title);
  const say = (text: string, threadId = text, user = 'alice') =>
    app.run('agent', { threadId, messages: [userMessage(text)] }, { user });

  beforeAll(async () => {
    app = await startApp({ providers: [agent.provider], options: { encryption } });
    client = new AguiClient({ url: app.url, headers: { authorization: 'Bearer alice' } });
    agent.script = async (run) => {
      if (run.text.startsWith('Fail')) throw new Error('On purpose');
      if (run.text.startsWith('Ask')) await run.ask({ message: 'Sure?', responseSchema: { type: 'boolean' } });
      return 'Done';
    };
    for (const title of [...TITLES, 'Fail once', 'Fail to pay', 'Ask to pay']) await say(title);
    await say('Again', 'Fail once');
    await say('March invoice of Bob', 'other', 'bob');
  });
  afterAll(() => app.close());

  test.each([
    ['invoice', [TITLES[1], TITLES[0]]],
    ['\ufeff INVOICE\t\u00a0march\r\n', [TITLES[0]]],
    ['voice apr', [TITLES[1]]],
    ['march april', []],
    ['%', [TITLES[2]]],
    ['_', [TITLES[2]]],
    ['.*', []],
    ["\\ ' :STATUS\0", [TITLES[3]]],
    ['{"a",NULL}', []],
    ['STRASSE cafe\u0301', [TITLES[4]]],
    ['οδοσ 請求', [TITLES[5]]],
    ['ｍａｒｃｈ', [TITLES[0]]],
    ['aes', []],
  ])('a search for %j finds its titles', async (search, expected) => {
    expect(await titles({ search })).toEqual(expected);
  });

  test("the status is the newest run's, and a change of state is no run", async () => {
    await client.updateThread('Fail to pay', { state: { seen: true } });
    expect(await titles({ status: ' Failed ' })).toEqual(['Fail to pay']);
    expect(await titles({ status: 'interrupted', search: 'pay' })).toEqual(['Ask to pay']);
    expect(await titles({ status: 'completed', search: 'fail' })).toEqual(['Fail once']);
    expect(await titles({ status: 'queued' })).toEqual([]);
    expect(await titles({ status: null, search: '  ' })).toHaveLength(9);
  });

  test('a search has pages, also across archived threads', async () => {
    await client.updateThread(TITLES[1], { archived: true });
    const query = { search: 'invoice', archived: 'all', limit: 1 } as const;
    const first = await client.listThreads(query);
    const second = await client.listThreads({ ...query, cursor: first.nextCursor });
    expect([first, second]).toMatchObject([{ threads: [{ title: TITLES[1] }] }, { threads: [{ title: TITLES[0] }] }]);
    expect(second.nextCursor).toBeUndefined();
  });

  test.each(['status=done', 'status=failed&status=running', 'search=a&search=b', `search=${'a'.repeat(257)}`])(
    'a senseless filter is refused by name (%#)',
    async (query) => {
      expect(await app.json(`/threads?${query}`)).toMatchObject({
        statusCode: 400,
        message: expect.stringMatching(`^${query.split('=')[0]} must`),
      });
    },
  );

  test('a search reads a bounded number of titles, and its cursor leads to the rest', async () => {
    const store: any = app.nest.get(SessionRepository);
    const add = (title: string) => {
      const run = firstRun({ title });
      const owner = { tenant: '', userId: 'carol' };
      return { ...run, key: { ...run.key, ...owner }, lease: { ...run.lease, owner }, runId: undefined };
    };
    await complete(store, { ...add('The needle'), runId: 'r' });
    await Promise.all(Array.from({ length: 2100 }, () => store.runs.begin(add('Hay'))));
    const pages: string[][] = [];
    for (let cursor: string | undefined; cursor || !pages.length;) {
      const page = await app.nest.get(AguiService).listThreads({ user: { id: 'carol' } }, { search: 'needle', cursor });
      pages.push(page.threads.map(({ title }) => title));
      cursor = page.nextCursor;
    }
    expect(pages).toEqual(encryption ? [[], ['The needle']] : [['The needle']]);
  });
});
