import { AguiRunError, SessionRepository } from 'nestjs-agui';
import { reviseInput, withdrawText } from 'nestjs-agui/adapter';
import { startApp, userMessage, type TestApp } from '../support/app.js';
import { conversation, type Conversation } from '../support/conversation.js';
import { contents, forbidClientWarnings, gate, scriptedAgent } from '../support/scripted-agent.js';
import { framesOf, take, until } from '../support/sse.js';

const agent = scriptedAgent();
let app: TestApp;
let chat: Conversation;
beforeAll(async () => void (app = await startApp({ providers: [agent.provider] })));
afterAll(() => app.close());
beforeEach(() => {
  chat = conversation(app);
  agent.reset();
});
forbidClientWarnings();

const SECRET = 'hunter2';
const saying = (messageId: string, delta: string) => [
  { type: 'TEXT_MESSAGE_START', messageId, role: 'assistant' },
  { type: 'TEXT_MESSAGE_CONTENT', messageId, delta },
  { type: 'TEXT_MESSAGE_END', messageId },
];
const blocked = () => new AguiRunError('guardrail', 'A guardrail stopped the run.');

/** Sends a message with the stock client, and returns it. */
async function ask(text: string) {
  const client = app.client('agent', { threadId: chat.threadId });
  client.addMessage(userMessage(text, 'u'));
  await client.runAgent({ runId: 'r' });
  return client;
}

async function expectNoTrace() {
  agent.reset();
  const shown = [await chat.read(), await chat.reload(), await chat.replay('r')];
  await chat.say('next');
  expect(JSON.stringify([shown, agent.seen])).not.toContain(SECRET);
}

test('replaced text is replaced on the screen, in the thread and in a replay, and its calls stay', async () => {
  agent.script = () => [
    ...saying('m', `It is ${SECRET}`),
    { type: 'TOOL_CALL_CHUNK', toolCallId: 'c', toolCallName: 'note', parentMessageId: 'm', delta: '{}' },
    { type: 'TOOL_CALL_RESULT', toolCallId: 'c', messageId: 't', content: 'noted' },
    withdrawText('m'),
    ...saying('m', 'It is ***'),
  ];
  const client = await ask('password?');
  const { messages } = await chat.read();
  expect(messages[1]).toMatchObject({ content: 'It is ***', toolCalls: [{ id: 'c' }] });
  expect(client.messages).toEqual(messages);
  await expectNoTrace();
});

test('withdrawn text and reasoning leave the journal even if they were written long before', async () => {
  const journalled = gate();
  agent.script = async function* () {
    yield { type: 'REASONING_MESSAGE_CHUNK', messageId: 'why', delta: SECRET };
    yield* saying('m', SECRET);
    await journalled.opened;
    yield* [withdrawText('m'), withdrawText('why')];
    throw blocked();
  };
  const asking = ask('password?');
  const store = app.nest.get(SessionRepository);
  const run = await until(() => store.runs.find({ tenant: '', userId: 'alice', threadId: chat.threadId }));
  await until(async () => JSON.stringify(await store.journal.read(run, 0)).includes(SECRET));
  journalled.open();
  expect(contents((await asking).messages)).toEqual(['password?', '']);
  await expectNoTrace();
});

test('a second withdrawal also reaches the snapshot of the first', async () => {
  agent.script = () => [...saying('a', SECRET), ...saying('b', SECRET), withdrawText('a'), withdrawText('b'), 'Sorry'];
  expect(contents((await ask('password?')).messages)).toEqual(['password?', 'Sorry']);
  await expectNoTrace();
});

const typed = JSON.stringify({ password: SECRET });
test.each([
  ['masked', '{"password":"***"}', { password: '***' }],
  ['replaced by prose', 'I cannot say.', undefined],
  ['only added to', `${typed} Keep it safe.`, { password: SECRET }],
])('a result follows the text that it was read from, when that is %s', async (_how, kept, result) => {
  agent.script = () => [
    ...saying('m', typed),
    withdrawText('m'),
    ...saying('m', kept),
    { type: 'RUN_FINISHED', threadId: chat.threadId, runId: 'r', result: { password: SECRET } },
  ];
  await ask('password?');
  expect([(await chat.replay('r')).at(-1).result, (await chat.read()).turns[0].result]).toEqual([result, result]);
});

test('a blocked message is gone from the thread, its title and later prompts', async () => {
  agent.script = function* () {
    yield reviseInput('u');
    throw blocked();
  };
  expect(contents((await ask(`my password is ${SECRET}`)).messages)).toEqual(['[This message was blocked.]']);
  await expectNoTrace();
});

test('a masked message stays masked after a stop, and the original is not taken for an edit', async () => {
  agent.script = async function* () {
    yield reviseInput('u', 'my password is ***');
    await new Promise(() => undefined);
  };
  const live = framesOf(await chat.post({ runId: 'r', messages: [userMessage(`my password is ${SECRET}`, 'u')] }));
  await take(live, ({ type }) => type === 'MESSAGES_SNAPSHOT');
  await chat.stop('r');
  await take(live);
  agent.reset();
  await chat.say(`my password is ${SECRET}`, 'u');
  expect(contents(agent.seen[0])).toEqual(['my password is ***']);
  await expectNoTrace();
});

test("an earlier run's message that is blocked later leaves the title, and reaches no model after that", async () => {
  await ask(SECRET);
  agent.script = function* () {
    yield reviseInput('u');
    throw blocked();
  };
  await chat.say(SECRET, 'u');
  agent.reset();
  await chat.say('next');
  expect(contents(agent.seen[0])).toEqual(['[This message was blocked.]', 'next']);
  expect((await chat.read()).title).toBe('[This message was blocked.]');
});

test('a message that a later run has blocked is blocked on an older page too', async () => {
  await ask(SECRET);
  await chat.say('between');
  agent.script = () => [reviseInput('u'), 'Done.'];
  await chat.say('last');
  const paged = [];
  for (let cursor: string | undefined = ''; cursor !== undefined;) {
    const page = await app.json(`/threads/${chat.threadId}`, { query: { limit: '1', cursor } });
    paged.unshift(...page.messages);
    cursor = page.nextCursor;
  }
  expect(paged[0].content).toBe('[This message was blocked.]');
  expect(paged).toEqual((await chat.read()).messages);
});
