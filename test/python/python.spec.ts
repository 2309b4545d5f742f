import { MockProvider, type ContractFeature } from 'nestjs-agui/testing';
import { BookingTools, TripsAgent } from '../../examples/docs/remote-agent.js';
import { testFidelityRow } from '../contract/describe-adapter.js';
import { Conversation } from '../remote/support/conversation.js';
import { remoteAgent } from '../remote/support/remote-agent.js';
import { startApp, type TestApp } from '../support/app.js';
import { until } from '../support/sse.js';
import { frameworks, type Framework } from './frameworks.js';
import { lacks } from './lacks.js';
import { count, probes, type Scene } from './probes.js';
import { startPython } from './python-server.js';

const servers = new Map<string, ReturnType<typeof startPython>>();
const setup = {
  providers: [
    BookingTools,
    TripsAgent,
    ...frameworks.map(({ example }) =>
      remoteAgent(example, async () => ({ url: await servers.get(example)!.url }), { tools: [BookingTools] }),
    ),
  ],
  options: { state: { enabled: true }, clientTools: { enabled: true } },
};
let provider: MockProvider;
let app: TestApp;

beforeAll(async () => {
  provider = await MockProvider.start(() => '');
  for (const { example } of frameworks) servers.set(example, startPython(example, provider.url));
  await Promise.all([...servers.values()].map(({ url }) => url));
  app = await startApp(setup);
}, 900_000);
afterAll(() => Promise.all([app, provider, ...servers.values()].map((each) => each?.close())));

function scene({ example, answer }: Framework, agent = example): Scene {
  return {
    chat: new Conversation(app, agent),
    lastRequest: () => provider.requests.at(-1)!,
    replies(...replies) {
      const script = replies.map((reply) => (typeof reply === 'string' ? answer(reply) : reply));
      provider.script = () => script.shift() ?? { error: { status: 400, message: 'The script has ended.' } };
    },
  };
}

describe.each(frameworks)('$name', (framework) => {
  test('streams text, and a tool call with its result', async () => {
    const { chat, replies } = scene(framework);
    replies({ text: 'Let me count. ', calls: [count('hello')] }, 'It has five letters, all of them small.');
    expect((await chat.say('How long is hello?')).outcome).toEqual({ type: 'success' });
    expect(chat.of('TEXT_MESSAGE_CONTENT').length).toBeGreaterThan(5);
    const { messages } = await chat.stored();
    expect(messages).toEqual(chat.client.messages);
    expect(messages.slice(1)).toMatchObject([
      { role: 'assistant', content: 'Let me count. ', toolCalls: [{ function: { name: 'count_letters' } }] },
      { role: 'tool', content: '5' },
      { role: 'assistant', content: 'It has five letters, all of them small.' },
    ]);
    expect(JSON.stringify(chat.client.state)).not.toContain('How long');
  });

  test('remembers an earlier turn across a restart of the app', async () => {
    const { chat, replies, lastRequest } = scene(framework);
    replies({ calls: [count('x'.repeat(123))] }, 'A long one.', 'The same.');
    await chat.say('Measure it');
    await app.close();
    app = await startApp({ ...setup, database: app.database });
    const later = new Conversation(app, framework.example, { threadId: chat.client.threadId });
    await later.say('And now?');
    expect(later.text).toBe('The same.');
    const texts = lastRequest().messages.map(({ text }) => text);
    expect(texts.join()).toMatch(/Measure it.*\b123\b.*A long one\..*And now\?/s);
  });

  test('hangs up on the model when it is stopped, and the thread goes on', async () => {
    const { chat, replies, lastRequest } = scene(framework);
    replies({ text: 'on and '.repeat(2_000), delayMs: 50 }, 'Short.');
    const running = chat.say('Ramble');
    await until(() => chat.text);
    await chat.stop();
    expect((await running).outcome).toEqual({ type: 'cancelled' });
    await until(() => lastRequest().aborted);
    await chat.say('Briefly');
    expect(chat.text).toBe('Short.');
  });

  test("keeps the provider's error from the client", async () => {
    const { chat, replies } = scene(framework);
    replies({ error: { status: 400, message: 'The key sk-secret is wrong.' } });
    // Only Pydantic AI quotes enough of the provider's answer to tell its kind.
    const code = framework.example === 'pydantic-ai' ? 'provider_refused' : 'remote_failed';
    expect(await chat.say('Hi')).toMatchObject({ type: 'RUN_ERROR', code });
    expect(JSON.stringify(chat.events)).not.toContain('sk-secret');
  });

  for (const [feature, probe] of Object.entries(probes)) {
    if (framework.unsupported[feature as ContractFeature]) {
      test(`lacks ${feature}`, () => lacks[feature as ContractFeature]!(scene(framework), framework.example));
    } else test(`has ${feature}`, () => probe(scene(framework)));
  }

  testFidelityRow(framework);
});

test('Pydantic AI shares state with the client across turns, behind the agent of the manual', async () => {
  process.env.TRIPS_URL = await servers.get('pydantic-ai')!.url;
  const { chat, replies } = scene(frameworks[0], 'trips');
  const add = (city: string) => ({ calls: [{ name: 'add_stop', args: { city } }] });
  replies(add('Bruges'), 'Added.', add('Lille'), 'Added.');
  chat.client.setState({ stops: ['Ghent'] });
  await chat.say('Add Bruges');
  chat.client.setState({});
  await chat.say('Add Lille');
  expect(chat.client.state).toEqual({ stops: ['Ghent', 'Bruges', 'Lille'] });
});

test('smolagents answers the call of a tool that fails, and reports its steps', async () => {
  const { chat, replies } = scene(frameworks[2]);
  replies({ calls: [{ name: 'count_letters', args: { wrong: 1 } }] }, 'Sorry.');
  await chat.say('Count');
  expect([chat.results, chat.text]).toEqual([['The tool failed.'], 'Sorry.']);
  expect(chat.of('STEP_FINISHED').map(({ stepName }) => stepName)).toEqual(['step 1', 'step 2']);
});
