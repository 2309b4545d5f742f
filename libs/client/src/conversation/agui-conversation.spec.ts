import { jest } from '@jest/globals';
import { AguiConversation, type AguiConversationConfig } from 'nestjs-agui/client';
import { startApp, type TestApp } from '../../../../test/support/app.js';
import { chatProviders, Gate, REFUND, Till } from '../../../../test/support/chat-agents.js';
import { until } from '../../../../test/support/sse.js';

let app: TestApp;
let gate: Gate;
let till: Till;
beforeAll(async () => {
  app = await startApp({ providers: chatProviders, options: { clientTools: { enabled: true } } });
  [gate, till] = [app.nest.get(Gate), app.nest.get(Till)];
});
afterAll(() => app.close());
beforeEach(() => void (till.refunds = []));

function tab(agent: string, config: Partial<AguiConversationConfig> = {}) {
  const headers = { authorization: 'Bearer alice' };
  return new AguiConversation({ url: app.url, agent, headers, rejoin: { delayMs: 1, attempts: 2 }, ...config });
}

async function otherTab({ threadId }: AguiConversation, agent: string, config?: Partial<AguiConversationConfig>) {
  const conversation = tab(agent, { threadId, ...config });
  await conversation.refresh();
  return conversation;
}

const settled = (chat: AguiConversation) => until(() => chat.getSnapshot().status !== 'running');
const texts = (chat: AguiConversation) =>
  chat
    .getSnapshot()
    .messages.filter(({ role, content }) => content && (role === 'user' || role === 'assistant'))
    .map(({ content }) => content);
const firstId = (chat: AguiConversation) => chat.getSnapshot().messages[0].id;
const promptId = (chat: AguiConversation) => chat.getSnapshot().interrupts[0].id;
const halfway = (chat: AguiConversation) => until(() => texts(chat).at(-1) === 'First half. ');
const offline = () => Promise.reject(new TypeError('offline'));

async function say(chat: AguiConversation, text: string) {
  expect(await chat.send(text)).toBe(true);
  await settled(chat);
}

describe('loading', () => {
  it('says that a load failed, sends nothing without the history, and recovers', async () => {
    const first = tab('echo');
    await say(first, 'one');
    const flaky = jest.fn(fetch).mockImplementation(offline);
    const chat = await otherTab(first, 'echo', { fetch: flaky });
    expect(await chat.send('two')).toBe(false);
    expect(chat.getSnapshot()).toMatchObject({ status: 'unavailable', error: { message: 'offline' }, messages: [] });

    flaky.mockImplementation(fetch);
    await say(chat, 'two');
    expect(texts(chat)).toEqual(['one', 'Turn 1: one', 'two', 'Turn 2: two']);
    expect(chat.getSnapshot().error).toBeUndefined();
  });

  it('does not start a deleted thread anew', async () => {
    const chat = tab('echo');
    await say(chat, 'one');
    await chat.agent.client.deleteThread(chat.threadId);
    expect(await chat.send('two')).toBe(false);
    expect(chat.getSnapshot()).toMatchObject({ status: 'unavailable', error: { code: 'thread_not_found' } });
  });

  it('leaves a run going, and follows it when it is opened again', async () => {
    const chat = tab('slow');
    const close = chat.open();
    await chat.send('go');
    await halfway(chat);
    close();
    await settled(chat);
    chat.open();
    await until(() => chat.getSnapshot().status === 'running');
    gate.open();
    await settled(chat);
    expect(texts(chat)).toEqual(['go', 'First half. Second half.']);
  });

  it('delivers a message that was sent just before leaving', async () => {
    const chat = tab('echo');
    const close = chat.open();
    const sent = chat.send('one');
    close();
    expect(await sent).toBe(true);
    expect(texts(await otherTab(chat, 'echo'))).toEqual(['one', 'Turn 1: one']);
  });
});

describe('sending', () => {
  it('catches up and appends from a stale tab', async () => {
    const chat = tab('echo');
    await say(chat, 'one');
    await say(await otherTab(chat, 'echo'), 'two');
    await say(chat, 'three');
    expect(texts(chat)).toEqual(['one', 'Turn 1: one', 'two', 'Turn 2: two', 'three', 'Turn 3: three']);
  });

  it("shows a message while it waits behind another tab's run", async () => {
    const chat = tab('slow');
    await chat.send('go');
    await halfway(chat);
    const other = tab('echo', { threadId: chat.threadId });
    const sent = other.send('next');
    await until(() => texts(other).includes('First half. '));
    expect(texts(other)).toEqual(['go', 'First half. ', 'next']);
    gate.open();
    await sent;
    await settled(other);
    expect(texts(other)).toEqual(['go', 'First half. Second half.', 'next', 'Turn 2: next']);
  });

  it("still sends a message that waits behind another tab's run when the user leaves", async () => {
    const chat = tab('slow');
    await chat.send('go');
    const spy = jest.fn(fetch);
    const other = tab('echo', { threadId: chat.threadId, fetch: spy });
    const close = other.open();
    const sent = other.send('next');
    await until(() => texts(other).includes('First half. '));
    spy.mockClear();
    close();
    await until(() => spy.mock.calls.some(([url]) => url.endsWith('/events')));
    gate.open();
    expect(await sent).toBe(true);
    expect(texts(await otherTab(chat, 'echo'))).toEqual(['go', 'First half. Second half.', 'next', 'Turn 2: next']);
  });

  it('reports a refusal that comes as an event, after a long wait for the thread', async () => {
    const event = JSON.stringify({ type: 'RUN_ERROR', code: 'thread_busy', message: 'Busy.' });
    const refusing = async () =>
      new Response(`data: ${event}\n\n`, { headers: { 'content-type': 'text/event-stream' } });
    const chat = tab('echo', { fetch: refusing });
    expect(await chat.send('one')).toBe(false);
    expect(chat.getSnapshot()).toMatchObject({ messages: [], error: { code: 'thread_busy', message: 'Busy.' } });
  });

  it('goes on after its agent was aborted directly', async () => {
    const chat = tab('echo');
    await say(chat, 'one');
    chat.agent.abortRun();
    await say(chat, 'two');
    expect(texts(chat).at(-1)).toBe('Turn 2: two');
  });

  it('takes a double click as one action', async () => {
    const chat = tab('echo');
    await Promise.all([chat.send('one'), chat.send('one')]);
    await settled(chat);
    await Promise.all([chat.regenerate(firstId(chat)), chat.regenerate(firstId(chat))]);
    await chat.refresh();
    expect(await chat.agent.client.listRuns(chat.threadId)).toHaveLength(2);
  });

  it('takes a refused message back', async () => {
    const chat = tab('echo');
    await say(chat, 'one');
    expect(await chat.send(' ')).toBe(false);
    expect(chat.getSnapshot()).toMatchObject({ status: 'idle', error: { code: 'invalid_input' } });
    expect(texts(chat)).toEqual(['one', 'Turn 1: one']);
  });

  it('stores a message once when only the answer to its first try was lost', async () => {
    const flaky = jest.fn(fetch);
    const chat = tab('echo', { fetch: flaky });
    await say(chat, 'one');
    flaky.mockImplementation(async (url, init) => {
      const response = await fetch(url, init);
      return init.method === 'POST' ? response.text().then(offline) : response;
    });
    expect(await chat.send('two')).toBe(false);
    flaky.mockImplementation(fetch);
    await say(chat, 'two');
    expect(texts(chat)).toEqual(['one', 'Turn 1: one', 'two', 'Turn 2: two']);
  });

  it('shows what was stored of a stopped answer, and how it ended', async () => {
    const chat = tab('slow');
    await chat.send('go');
    await halfway(chat);
    chat.stop();
    await settled(chat);
    expect(texts(chat)).toEqual(['go', 'First half. ']);
    expect(chat.getSnapshot().turns).toMatchObject([{ status: 'cancelled', cancelReason: 'stop' }]);
  });
});

describe('branches', () => {
  it('stops a live run to send an edit', async () => {
    const chat = tab('slow');
    await chat.send('go');
    await halfway(chat);
    expect(await chat.edit(firstId(chat), 'again')).toBe(true);
    await halfway(chat);
    gate.open();
    await settled(chat);
    expect(texts(chat)).toEqual(['again', 'First half. Second half.']);
  });

  it('replaces an open approval with that of the edit', async () => {
    const chat = tab('caller');
    await say(chat, REFUND);
    await chat.edit(firstId(chat), REFUND.replace('A-1', 'A-2'));
    await settled(chat);
    await chat.answer(promptId(chat), { approved: true });
    await settled(chat);
    expect(till.refunds).toEqual([{ orderId: 'A-2', amount: 40 }]);
  });

  it('shows an older branch, and continues it', async () => {
    const chat = tab('echo');
    await say(chat, 'one');
    await chat.edit(firstId(chat), 'uno');
    await settled(chat);
    await chat.showBranch(chat.getSnapshot().turns[0].branches[0].runId);
    await say(chat, 'two');
    expect(texts(chat)).toEqual(['one', 'Turn 1: one', 'two', 'Turn 2: two']);
  });
});

describe('approvals', () => {
  it('keeps an approval whose answer did not get through', async () => {
    const flaky = jest.fn(fetch);
    const chat = tab('caller', { fetch: flaky });
    await say(chat, REFUND);
    flaky.mockImplementation((url, init) => (init.method === 'POST' ? offline() : fetch(url, init)));
    expect(await chat.answer(promptId(chat), { approved: true })).toBe(false);
    flaky.mockImplementation(fetch);
    expect(await chat.answer(promptId(chat), { approved: true })).toBe(true);
    await settled(chat);
    expect(till.refunds).toHaveLength(1);
  });

  it('says that an answer lost to an earlier one, and shows that one', async () => {
    const chat = tab('caller');
    await say(chat, REFUND);
    await (await otherTab(chat, 'caller')).dismiss(promptId(chat));
    expect(await chat.answer(promptId(chat), { approved: true })).toBe(false);
    expect(chat.getSnapshot()).toMatchObject({ interrupts: [], calls: [{ status: 'not_run' }] });
    expect(chat.getSnapshot().error.message).toContain('not used');
  });
});

describe('frontend tools', () => {
  const PICK = '[["pick", {"of": "colours"}]]';
  const pick = (execute) => [{ name: 'pick', description: 'Pick one', parameters: { type: 'object' }, execute }];

  /** A tab that is closed while its tool has not answered. */
  async function leavePending(text: string) {
    const never = jest.fn(() => new Promise(() => {}));
    const chat = tab('caller', { tools: pick(never) });
    const close = chat.open();
    await chat.send(text);
    await until(() => never.mock.calls.length);
    close();
    return chat;
  }

  it('answers a call that was pending before a reload', async () => {
    const execute = jest.fn(({ of }) => ({ picked: of }));
    const chat = await otherTab(await leavePending(PICK), 'caller', { tools: pick(execute) });
    await chat.refresh();
    expect(texts(chat).at(-1)).toBe('Results: {"picked":"colours"}');
    expect(execute).toHaveBeenCalledTimes(1);
  });

  it('answers a call beside an approval, and keeps the approval', async () => {
    const both = JSON.stringify([...JSON.parse(PICK), ...JSON.parse(REFUND)]);
    const chat = await otherTab(await leavePending(both), 'caller', { tools: pick(() => 'teal') });
    await chat.answer(promptId(chat), { approved: true });
    await settled(chat);
    expect(texts(chat).at(-1)).toBe('Results: teal | Refunded 40 for A-1');
  });

  it('sends a result again without running the tool again', async () => {
    const flaky = jest.fn(fetch);
    const execute = jest.fn(() => {
      flaky.mockImplementation(offline);
      throw new Error('No colours.');
    });
    const chat = tab('caller', { tools: pick(execute), fetch: flaky });
    await say(chat, PICK);
    expect(chat.getSnapshot().error.message).toBe('offline');
    flaky.mockImplementation(fetch);
    await chat.refresh();
    expect(chat.getSnapshot().calls).toMatchObject([{ status: 'failed' }]);
    expect(execute).toHaveBeenCalledTimes(1);
  });

  it('stops waiting for a tool, and moves on with the next message', async () => {
    const never = jest.fn(() => new Promise(() => {}));
    const chat = tab('caller', { tools: pick(never) });
    await chat.send(PICK);
    await until(() => never.mock.calls.length);
    chat.stop();
    await say(chat, 'never mind');
    expect(chat.getSnapshot().calls).toMatchObject([{ status: 'not_run' }]);
    expect(never).toHaveBeenCalledTimes(1);
  });
});
