import { startApp, userMessage, type TestApp } from '../support/app.js';
import { approve, bank, BankTools, teller } from '../support/bank.js';
import { conversation, interruptsOf, pay, toolMessage, type Conversation } from '../support/conversation.js';
import { contents, scriptedAgent } from '../support/scripted-agent.js';

const agent = scriptedAgent({ tools: [BankTools] });
let app: TestApp;
let chat: Conversation;
beforeAll(async () => {
  app = await startApp({ providers: [agent.provider], options: { clientTools: { enabled: true } } });
});
afterAll(() => app.close());
beforeEach(() => {
  chat = conversation(app);
  for (const fixture of [agent, bank]) fixture.reset();
  agent.script = teller;
});

const paid = () => bank.paid.map(({ amount }) => amount);
const shown = async () => contents((await chat.read()).messages);
const argumentsIn = (messages: any[]) =>
  messages.flatMap((each) => each.toolCalls ?? []).map((call) => call.function.arguments);
const cancel = ({ id }) => ({ interruptId: id, status: 'cancelled' as const });
const edit = { approved: true, editedArgs: { amount: 11 } };
const TWO_PAYMENTS = '[["pay",{"amount":20}],["pay",{"amount":30}]]';

describe('the text that a message had before an edit', () => {
  let open;
  beforeEach(async () => {
    await chat.send({ resume: [approve(interruptsOf(await chat.say(pay(50), 'u'))[0])] });
    [open] = interruptsOf(await chat.say(pay(60), 'u'));
  });

  test('regenerates that version, and is not paid again', async () => {
    await chat.say(pay(50), 'u');
    expect(await shown()).toEqual([pay(50), 'pay', '{"paid":50}', 'Done']);
  });

  test('continues that version when a new message follows it', async () => {
    await chat.send({ messages: [userMessage(pay(50), 'u'), userMessage('well?')] });
    expect(await shown()).toEqual([pay(50), 'pay', '{"paid":50}', 'Done', 'well?', 'Done']);
  });

  test('replaces the open approval of the other version, even beside a yes to it', async () => {
    await chat.say(pay(50), 'u', { resume: [approve(open)] });
    expect([await shown(), paid()]).toEqual([[pay(50), 'pay', '{"paid":50}', 'Done'], [50]]);
  });
});

test('an edit counts beside the answer to an interrupt that another tab has settled', async () => {
  const [interrupt] = interruptsOf(await chat.say(pay(50), 'u'));
  await chat.send({ resume: [approve(interrupt, { approved: false })] });
  await chat.say(pay(60), 'u', { resume: [cancel(interrupt)] });
  expect(await shown()).toEqual([pay(60), 'pay']);
});

describe('a tab that goes on is shown what another tab decided', () => {
  const tabAfter = async (text: string, input?: object) => {
    const tab = app.client('agent', { threadId: chat.threadId });
    tab.addMessage(userMessage(text));
    await tab.runAgent(input);
    return tab;
  };

  test('about an approval', async () => {
    const tab = await tabAfter(pay(50));
    const [interrupt] = tab.pendingInterrupts;
    await chat.send({ resume: [approve(interrupt, edit)] });
    tab.addMessage(userMessage('never mind'));
    await tab.runAgent({ resume: [cancel(interrupt)] });
    expect(contents(tab.messages)).toEqual([pay(50), 'pay', '{"paid":11}', 'Done', 'never mind', 'Done']);
    expect(argumentsIn(tab.messages)).toEqual(['{"amount":11}']);
  });

  test('about a frontend call', async () => {
    const tools = [{ name: 'confirm', description: 'Ask the user to confirm', parameters: {} }];
    const tab = await tabAfter('[["confirm",{}],["confirm",{}]]', { tools });
    const { messages, pendingToolCallIds: calls } = await chat.read();
    await chat.send({ messages: [...messages, toolMessage(calls[0], 'yes')] });
    tab.addMessages(calls.map((id) => toolMessage(id, 'no')));
    await tab.runAgent({ tools });
    expect(contents(tab.messages).slice(2)).toEqual(['yes', 'no', 'Done']);
  });
});

test('the state that an approved tool wrote stands against a tab that saw only the start of that run', async () => {
  const state = { balance: 100 };
  const interrupts = interruptsOf(await chat.say(TWO_PAYMENTS, 'u', { state }));
  bank.during = async (run) => paid().length === 2 && run.state.update({ balance: 50 });
  await chat.send({ resume: interrupts.map((each) => approve(each)), state });
  await chat.send({ messages: [...(await chat.read()).messages.slice(0, 3), userMessage('well?')], state });
  expect((await chat.read()).state).toEqual({ balance: 50 });
});

test('an older page shows the arguments that ran, though another tab has branched since the first page', async () => {
  await chat.send({ resume: [approve(interruptsOf(await chat.say(pay(50), 'u'))[0], edit)] });
  const { nextCursor } = await chat.read('?limit=1');
  await chat.say('something else', 'u');
  const page = await chat.read(`?limit=9&cursor=${nextCursor}`);
  expect(argumentsIn(page.messages)).toEqual(['{"amount":11}']);
  expect(page.calls).toMatchObject([{ status: 'done', decision: { status: 'approved' } }]);
});

test('a branch that was left with an open call says what came of that call on another', async () => {
  const [interrupt] = interruptsOf(await chat.say(pay(50), 'u'));
  const { messages } = await chat.read();
  await chat.send({ runId: 'left', messages: [...messages, userMessage('hello', 'v')] });
  await chat.send({ messages: [...messages, userMessage('hi', 'v')] });
  await chat.send({ resume: [approve(interrupt)] });
  expect((await chat.read('?runId=left')).calls).toMatchObject([{ status: 'done' }]);
});
