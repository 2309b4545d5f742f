import { EventType as E } from '@ag-ui/core';
import { withdrawText } from 'nestjs-agui/adapter';
import { messagesSnapshot } from '../../src/protocol/snapshot.js';
import { startApp, userMessage, type TestApp } from '../support/app.js';
import { conversation, type Conversation } from '../support/conversation.js';
import { scriptedAgent } from '../support/scripted-agent.js';

const agent = scriptedAgent();
let app: TestApp;
let chat: Conversation;
beforeAll(async () => {
  app = await startApp({ providers: [agent.provider] });
});
afterAll(() => app.close());
beforeEach(() => {
  chat = conversation(app);
  agent.reset();
});

const custom = (name: string, value: unknown = 1) => ({ type: E.CUSTOM, name, value });
const kept = async () => (await chat.read()).turns.map(({ progress }) => progress?.map(({ event }) => event));

describe("a turn's progress", () => {
  test('has the steps, subagents and custom events as they were streamed, each after its message', async () => {
    agent.script = function* () {
      yield { type: E.STEP_STARTED, stepName: 'plan' };
      yield { type: E.SUBAGENT_STARTED, subagentRunId: 's', name: 'stock' };
      yield { type: E.TEXT_MESSAGE_CHUNK, subagentRunId: 's', messageId: 'found', delta: 'In stock.' };
      yield { type: E.SUBAGENT_FINISHED, subagentRunId: 's', result: 3 };
      yield custom('confetti');
    };
    const live = (await chat.say('go', 'asked')).filter(({ type }) => /^(STEP|SUBAGENT|CUSTOM)/.test(type));

    const { turns } = await chat.read();
    const places = ['asked', 'asked', 'found', 'found', 'found'];
    expect(turns[0].progress).toEqual(places.map((after, at) => ({ after, ms: expect.any(Number), event: live[at] })));
    expect((await chat.reload())[1].metadata.turns).toEqual(turns);
  });

  test('belongs to its branch', async () => {
    let runs = 0;
    agent.script = () => [custom(`run ${++runs}`), 'Done'];
    const [first] = await chat.say('go', 'asked');
    await chat.say('go', 'asked');
    expect(await kept()).toEqual([[custom('run 2')]]);
    expect((await chat.read(`?runId=${first.runId}`)).turns[0].progress).toMatchObject([{ event: custom('run 1') }]);
  });

  test('leaves out what is too large, and keeps the steps all the same', async () => {
    const large = 'x'.repeat(40_000);
    const subagent = { type: E.SUBAGENT_STARTED, subagentRunId: 's', name: 'stock' };
    const finished = { type: E.SUBAGENT_FINISHED, subagentRunId: 's' };
    agent.script = () => [
      custom('a', large),
      custom('b', large),
      custom('c'),
      subagent,
      { ...finished, result: large },
    ];
    await chat.say('go');
    expect(await kept()).toEqual([[custom('a', large), custom('c'), subagent, finished]]);
  });

  test('keeps no value from before a text was taken back', async () => {
    agent.script = () => [
      { type: E.TEXT_MESSAGE_CHUNK, messageId: 'm', delta: 'secret' },
      custom('draft', 'secret'),
      withdrawText('m'),
      custom('masked'),
    ];
    await chat.say('go');
    expect(await kept()).toEqual([[custom('masked')]]);
  });

  test('gives way to the messages in the snapshot of a long thread', () => {
    const progress = [{ event: custom('chart', 'x'.repeat(60_000)) }] as any;
    const turns = Array.from({ length: 200 }, (_, at) => ({ runId: `r${at}`, status: 'completed' as const, progress }));
    const asked = userMessage('go');
    const { messages, metadata } = messagesSnapshot([asked], '/agui', 't', { turns, calls: [] });
    expect(messages).toEqual([asked]);
    expect([metadata.turns[0].progress, metadata.turns[199].progress]).toEqual([undefined, progress]);
  });
});

test('a state that was cleared stays empty through regenerations, and only then', async () => {
  agent.script = (run) => JSON.stringify(run.state.get());
  const answer = async () => (await chat.read()).messages.at(-1).content;
  await chat.say('go', 'asked', { state: { cart: 1 } });
  await chat.say('go', 'asked');
  expect(await answer()).toBe('{"cart":1}');

  await chat.patch({ state: {} });
  for (let round = 0; round < 2; round++) {
    await chat.say('go', 'asked', { state: {} });
    expect(await answer()).toBe('{}');
  }
});
