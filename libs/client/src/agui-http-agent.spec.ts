import { randomUUID, type BaseEvent } from '@ag-ui/client';
import { jest } from '@jest/globals';
import { AguiHttpAgent, type AguiHttpAgentConfig } from 'nestjs-agui/client';
import { startApp, type TestApp } from '../../../test/support/app.js';
import { chatProviders, Gate, REFUND, Till } from '../../../test/support/chat-agents.js';

let app: TestApp;
let gate: Gate;
beforeAll(async () => {
  app = await startApp({ providers: chatProviders, options: { clientTools: { enabled: true } } });
  gate = app.nest.get(Gate);
  // The stock agent logs every error that it also throws.
  jest.spyOn(console, 'error').mockImplementation(() => {});
});
afterAll(() => app.close());
beforeEach(() => void (gate.runs = []));

function agentFor(agent: string, config: Partial<AguiHttpAgentConfig> = {}) {
  const headers = { authorization: 'Bearer alice' };
  return new AguiHttpAgent({ url: app.url, agent, headers, rejoin: { delayMs: 5 }, ...config });
}

function say(agent: AguiHttpAgent, content: string, parameters = {}) {
  const events: BaseEvent[] = [];
  agent.addMessage({ id: randomUUID(), role: 'user', content });
  return agent.runAgent(parameters, { onEvent: ({ event }) => void events.push(event) }).then(() => events);
}

const texts = ({ messages }: { messages: { content?: unknown }[] }) => messages.map(({ content }) => content);
const statuses = async (agent: AguiHttpAgent) => (await agent.client.listRuns(agent.threadId)).map((run) => run.status);
const dropConnections = () => app.nest.getHttpServer().closeAllConnections();
const WHOLE_ANSWER = ['go', 'Take it slowly.', 'First half. Second half.'];

function halfway(agent: AguiHttpAgent) {
  return new Promise<void>((resolve) =>
    agent.subscribe({ onMessagesChanged: () => (texts(agent).at(-1) === 'First half. ' ? resolve() : undefined) }),
  );
}

async function startSlowRun(config?: Partial<AguiHttpAgentConfig>) {
  const agent = agentFor('slow', config);
  const reached = halfway(agent);
  const finished = say(agent, 'go');
  await reached;
  return { agent, finished };
}

describe('what AguiHttpAgent sends', () => {
  it('sends no earlier text, yet the agent sees the whole thread', async () => {
    const spy = jest.fn(fetch);
    const agent = agentFor('echo', { fetch: spy });
    for (const text of ['one', 'two', 'three']) await say(agent, text);

    expect(texts(JSON.parse(spy.mock.lastCall[1].body))).toEqual(['', '', 'three']);
    expect(texts(agent).at(-1)).toBe('Turn 3: three');
    expect(texts(await agent.client.getThread(agent.threadId))).toEqual(texts(agent));
  });

  it('branches from where its transcript ends', async () => {
    const agent = agentFor('echo');
    for (const text of ['one', 'two', 'three', 'four']) await say(agent, text);
    agent.setMessages(agent.messages.slice(0, 4));
    await say(agent, 'edited');
    expect(texts(agent).at(-1)).toBe('Turn 3: edited');
  });

  it.each([
    [undefined, 'Turn 2: again'],
    ['full', 'Turn 1: again'],
  ] as const)('with transcript %s, answers a lone new message as "%s"', async (transcript, answer) => {
    const agent = agentFor('echo', { transcript });
    await say(agent, 'one');
    agent.setMessages([]);
    await say(agent, 'again');
    expect(texts(agent).at(-1)).toBe(answer);
  });

  it("delivers a frontend tool's result, and does not send it again once the server has returned it", async () => {
    const spy = jest.fn(fetch);
    const agent = agentFor('caller', { fetch: spy });
    const tools = [{ name: 'pick', description: 'Pick a colour', parameters: { type: 'object' } }];
    const closing = (await say(agent, '[["pick", {}]]', { tools })).at(-1);
    agent.addMessage({
      id: 'picked',
      role: 'tool',
      toolCallId: closing.outcome.pendingToolCallIds[0],
      content: 'teal',
    });
    await agent.runAgent({ tools });
    expect(texts(agent).at(-1)).toBe('Results: teal');

    await agent.connectAgent();
    await say(agent, 'thanks');
    expect(spy.mock.lastCall[1].body).not.toContain('teal');
  });

  it('asks for headers before every request, passes credentials on, and keeps both in a clone', async () => {
    const spy = jest.fn(fetch);
    let calls = 0;
    const headers = async () => ({ authorization: 'Bearer alice', 'x-call': String(++calls) });
    const agent = agentFor('echo', { headers, credentials: 'include', fetch: spy }).clone();
    agent.headers = { 'x-assigned': 'later' };
    await say(agent, 'one');
    await agent.getCapabilities();

    expect(spy.mock.calls.map(([, init]) => init)).toMatchObject([
      { credentials: 'include', headers: { 'x-call': '1', 'x-assigned': 'later' } },
      { credentials: 'include', headers: { 'x-call': '2', 'x-assigned': 'later' } },
    ]);
  });

  it('rejects a refusal without trying again', async () => {
    const spy = jest.fn(fetch);
    await expect(say(agentFor('missing', { fetch: spy }), 'hi')).rejects.toMatchObject({ code: 'agent_not_found' });
    expect(spy).toHaveBeenCalledTimes(1);
  });
});

describe('rejoining', () => {
  it('continues the same answer after the connection drops', async () => {
    const changes: boolean[] = [];
    const { agent, finished } = await startSlowRun({ rejoin: { delayMs: 5, onChange: (on) => changes.push(on) } });
    dropConnections();
    gate.open();

    expect((await finished).filter(({ type }) => type === 'RUN_STARTED')).toHaveLength(1);
    expect(texts(agent)).toEqual(WHOLE_ANSWER);
    expect(gate.runs).toHaveLength(1);
    expect([changes[0], changes.at(-1)]).toEqual([true, false]);
  });

  it('rejoins a connection that has gone silent', async () => {
    const { agent, finished } = await startSlowRun({
      rejoin: { delayMs: 5, idleMs: 500, onChange: () => gate.open() },
    });
    await finished;
    expect(texts(agent)).toEqual(WHOLE_ANSWER);
  });

  it('runs once when the first answer is lost on its way back', async () => {
    const losing = jest.fn(fetch).mockImplementationOnce(async (url, init) => {
      await (await fetch(url, init)).body.cancel();
      return new Response('', { status: 502 });
    });
    const { agent, finished } = await startSlowRun({ fetch: losing });
    gate.open();
    await finished;
    expect(texts(agent)).toEqual(WHOLE_ANSWER);
    expect(gate.runs).toHaveLength(1);
  });

  it('repeats no event when a thread stream ends cleanly after its first frame', async () => {
    const first = agentFor('echo');
    await say(first, 'one');
    const cutting = jest.fn(fetch).mockImplementationOnce(async (url, init) => {
      const response = await fetch(url, init);
      return new Response(`${(await response.text()).split('\n\n')[0]}\n\n`, response);
    });
    const types: string[] = [];
    await agentFor('echo', { threadId: first.threadId, fetch: cutting }).connectAgent(
      {},
      { onEvent: ({ event }) => void types.push(event.type) },
    );
    expect(types).toEqual(['RUN_STARTED', 'MESSAGES_SNAPSHOT', 'STATE_SNAPSHOT', 'RUN_FINISHED']);
  });

  it('fails once its attempts are spent, and can connect again without doubling any text', async () => {
    const flaky = jest.fn(fetch);
    const { agent, finished } = await startSlowRun({ fetch: flaky, rejoin: { delayMs: 1, attempts: 3 } });
    flaky.mockRejectedValue(new TypeError('offline'));
    dropConnections();
    await expect(finished).rejects.toThrow('offline');
    expect(flaky).toHaveBeenCalledTimes(4);

    flaky.mockImplementation(fetch);
    await agent.connectAgent({}, { onTextMessageContentEvent: () => gate.open() });
    expect(texts(agent)).toEqual(WHOLE_ANSWER);
  });

  it('picks up a live run after a reload, even if that connection drops too', async () => {
    const { agent } = await startSlowRun();
    await agent.detachActiveRun();
    const reloaded = agentFor('slow', { threadId: agent.threadId });
    const reached = halfway(reloaded);
    const connected = reloaded.connectAgent();
    await reached;
    dropConnections();
    gate.open();
    await connected;
    expect(texts(reloaded)).toEqual(WHOLE_ANSWER);
  });

  it('connects to an unknown thread as to an empty one', async () => {
    await expect(agentFor('echo').connectAgent()).resolves.toMatchObject({ newMessages: [] });
  });
});

describe('stopping', () => {
  it('stops the run on the server and ends with its outcome', async () => {
    const { agent, finished } = await startSlowRun();
    agent.abortRun();
    expect((await finished).at(-1)).toMatchObject({ type: 'RUN_FINISHED', outcome: { type: 'cancelled' } });
    expect(gate.runs[0].signal.aborted).toBe(true);
    expect(texts(await agent.client.getThread(agent.threadId))).toEqual(texts(agent));
  });

  it('stops a run that it only connected to', async () => {
    const { agent, finished } = await startSlowRun();
    const other = agentFor('slow', { threadId: agent.threadId });
    await other.connectAgent({}, { onTextMessageContentEvent: () => other.abortRun() });
    await finished;
    expect(await statuses(agent)).toEqual(['cancelled']);
  });

  it('stops a run that was aborted and left before the server had seen it', async () => {
    const abortController = new AbortController();
    let stopCalls = 0;
    let earlyStop: Promise<Response>;
    let onSecondStop: (answer: Promise<Response>) => void;
    const secondStop = new Promise<Response>((resolve) => (onSecondStop = resolve));
    const agent = agentFor('slow', {
      async fetch(url, init) {
        if (url.endsWith('/stop')) {
          const answer = fetch(url, init);
          if (++stopCalls === 1) earlyStop = answer;
          else onSecondStop(answer);
          return (await answer).clone();
        }
        abortController.abort();
        await agent.detachActiveRun();
        await earlyStop;
        return fetch(url, init);
      },
    });
    await say(agent, 'go', { abortController });
    expect(await (await secondStop).json()).toEqual({ stopped: true });
  });

  it('takes a new message straight after a stop', async () => {
    const { agent } = await startSlowRun();
    agent.abortRun();
    const reached = halfway(agent);
    const next = say(agent, 'again');
    await reached;
    expect(agent.isRunning).toBe(true);
    gate.open();
    await next;
    expect(texts(agent)).toEqual(['go', 'Take it slowly.', 'First half. ', 'again', ...WHOLE_ANSWER.slice(1)]);
  });

  it('says so when the stop does not get through', async () => {
    const flaky = jest.fn(fetch);
    const { agent, finished } = await startSlowRun({ fetch: flaky });
    flaky.mockRejectedValue(new TypeError('offline'));
    agent.abortRun();
    await expect(finished).rejects.toThrow('could not be stopped');
    gate.open();
  });
});

describe('interrupts', () => {
  const answer = (agent: AguiHttpAgent, payload: unknown) =>
    agent.runAgent({ resume: [{ interruptId: agent.pendingInterrupts[0].id, status: 'resolved', payload }] });

  it('restores an approval on connect, and is not blocked by one that another tab answered', async () => {
    const agent = agentFor('caller');
    await say(agent, REFUND);
    const otherTab = agentFor('caller', { threadId: agent.threadId });
    await otherTab.connectAgent();
    await answer(otherTab, { approved: true });
    expect(app.nest.get(Till).refunds).toHaveLength(1);

    await say(agent, 'thanks');
    expect(texts(agent).at(-1)).toBe('Nothing to call.');
    expect(agent.pendingInterrupts).toEqual([]);
  });

  it('is interrupted again when it sends past an open approval', async () => {
    const agent = agentFor('caller');
    await say(agent, REFUND);
    const open = agent.pendingInterrupts;
    await say(agent, 'hello?');
    expect(agent.pendingInterrupts).toEqual(open);
  });

  it('keeps the interrupt when its answer is refused', async () => {
    const agent = agentFor('caller');
    await say(agent, REFUND);
    await expect(answer(agent, { approved: 'maybe' })).rejects.toMatchObject({ code: 'invalid_answer' });
    await answer(agent, { approved: false });
    expect(agent.pendingInterrupts).toEqual([]);
  });
});
