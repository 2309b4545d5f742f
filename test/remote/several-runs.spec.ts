import { setTimeout as sleep } from 'node:timers/promises';
import { HttpAgent } from '@ag-ui/client';
import type { RunAgentInput } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { AguiTool } from 'nestjs-agui';
import { startApp, type TestApp } from '../support/app.js';
import { until } from '../support/sse.js';
import { Conversation } from './support/conversation.js';
import { remoteAgent } from './support/remote-agent.js';
import { call, sse, startRemote, text, whole, type RemoteServer } from './support/remote-server.js';

let app: TestApp;
let remote: RemoteServer;
let payments: number;

@Injectable()
class Tools {
  @AguiTool({ description: 'Pay', parameters: { type: 'object' } })
  pay() {
    return ++payments;
  }
}

beforeAll(async () => {
  remote = await startRemote();
  app = await startApp({
    providers: [
      Tools,
      remoteAgent('endpoint', () => ({ url: remote.url }), { tools: [Tools] }),
      remoteAgent('abstract-agent', () => new HttpAgent({ url: remote.url }), { tools: [Tools] }),
    ],
  });
});
afterAll(() => Promise.all([app.close(), remote.close()]));
beforeEach(() => {
  payments = 0;
  remote.requests = [];
});

const run = ({ threadId, runId }: RunAgentInput, events: unknown[], closing: object = {}) => [
  { type: 'RUN_STARTED', threadId, runId },
  ...events,
  { type: 'RUN_FINISHED', threadId, runId, ...closing },
];
const earlier = (input: RunAgentInput, events: unknown[], closing?: object) =>
  run({ ...input, runId: 'earlier' }, events, closing);
const error = { type: 'RUN_ERROR', message: 'sk-secret' };
const contents = async (chat: Conversation) => (await chat.stored()).messages.map(({ content }: any) => content);

describe.each(['endpoint', 'abstract-agent'])('several runs from an %s', (agent) => {
  test('keep what is new, and end as the last one did, with its usage alone', async () => {
    const paused = { outcome: { type: 'interrupt', interrupts: [{ id: 'i', reason: 'old' }] } };
    remote.script = (_, input) => [
      ...earlier(input, text('While you were away'), { ...paused, usage: [{ inputTokens: 100 }] }),
      ...run(input, text('Hello'), { usage: [{ inputTokens: 7 }] }),
    ];
    const chat = new Conversation(app, agent);
    expect(await chat.say('Hi')).toMatchObject({ outcome: { type: 'success' }, usage: [{ inputTokens: 7 }] });
    expect(await contents(chat)).toEqual(['Hi', 'While you were away', 'Hello']);
  });

  test('do not repeat stored history, whether it is streamed again or restated', async () => {
    const result = { type: 'TOOL_CALL_RESULT', messageId: 'r', toolCallId: 'c', content: 'Found' };
    const activity = { type: 'ACTIVITY_SNAPSHOT', messageId: 'a', activityType: 'plan', content: {} };
    const chunks = [{ messageId: 'n', delta: 'Tw' }, { delta: 'o' }].map((c) => ({ type: 'TEXT_MESSAGE_CHUNK', ...c }));
    const first = [...text('One', 'm'), ...call('c', 'own', {}), result, activity, ...chunks];
    const chat = new Conversation(app, agent);
    remote.script = (_, input) => run(input, first);
    await chat.say('First');
    remote.script = (_, input) => [
      ...earlier(input, [...first, ...text('Missed')]),
      ...earlier(input, [{ type: 'MESSAGES_SNAPSHOT', messages: input.messages.slice(0, -1) }]),
      ...run(input, text('Three')),
    ];
    await chat.say('Second');
    expect(await contents(chat)).toEqual(['First', 'One', 'Found', {}, 'Two', 'Second', 'Missed', 'Three']);
  });

  test('run no tool for a call of an earlier run', async () => {
    remote.script = (_, input) => [...earlier(input, call('c', 'pay', {})), ...run(input, text('Hello'))];
    expect((await new Conversation(app, agent).say('Hi')).outcome).toEqual({ type: 'success' });
    expect([payments, remote.requests.length]).toEqual([0, 1]);
  });

  test('go on after RUN_ERROR, where only the call of the new run is made', async () => {
    const replies = [
      (input: RunAgentInput) => [
        ...run(input, call('c', 'pay', { attempt: 1 })).slice(0, -1),
        error,
        ...run(input, call('c', 'pay', { attempt: 2 })),
      ],
      (input: RunAgentInput) => run(input, text('Paid')),
    ];
    remote.script = (_, input) => replies.shift()!(input);
    const chat = new Conversation(app, agent);
    expect((await chat.say('Pay')).outcome).toEqual({ type: 'success' });
    expect(chat.results).toEqual([expect.stringContaining('Outcome unknown'), '1']);
    expect(remote.requests[1].input.messages.filter(({ role }) => role === 'tool')).toHaveLength(2);
  });

  test('fail on a late RUN_ERROR, with the text and the usage kept and no tool run', async () => {
    const events = [...text('Paying'), ...call('c', 'pay', {})];
    remote.script = (_, input) => [...run(input, events, { usage: [{ inputTokens: 7 }] }), error];
    const chat = new Conversation(app, agent);
    expect(await chat.say('Pay')).toMatchObject({ code: 'remote_failed', usage: [{ inputTokens: 7 }] });
    expect([chat.text, payments]).toEqual(['Paying', 0]);
  });

  test('are incomplete when the last one is cut off', async () => {
    remote.script = (_, input) => [...earlier(input, text('Old')), ...run(input, text('New')).slice(0, -1)];
    expect((await new Conversation(app, agent).say('Hi')).code).toBe('remote_incomplete');
  });
});

test('the requested run is awaited after a replayed one', async () => {
  remote.script = async (response, input) => {
    response.write(sse(earlier(input, [])));
    await sleep(300);
    return run(input, text('Hello'));
  };
  const chat = new Conversation(app, 'endpoint');
  await chat.say('Hi');
  expect(chat.text).toBe('Hello');
});

test('a remote with run ids of its own may use the same message id in every turn', async () => {
  const chat = new Conversation(app, 'endpoint');
  for (const answer of ['One', 'Two']) {
    remote.script = (_, input) => earlier(input, text(answer, 'm'));
    await chat.say('Count');
  }
  expect(await contents(chat)).toEqual(['Count', 'One', 'Count', 'Two']);
});

test('heartbeats after the closing event do not keep the run open', async () => {
  remote.script = (response, input) => {
    response.write(sse(run(input, text('Done'))));
    const beat = setInterval(() => response.write(`:\n${sse([{ type: 'CUSTOM', name: 'beat', value: 1 }])}`), 10);
    response.on('close', () => clearInterval(beat));
  };
  const chat = new Conversation(app, 'endpoint');
  expect((await chat.say('Hi')).outcome).toEqual({ type: 'success' });
  expect(chat.of('CUSTOM')).toEqual([]);
  await remote.requests[0].closed;
});

test('a connection that breaks after the closing event does not fail the run', async () => {
  remote.script = (response) => void response.write(`${sse(whole())}data: junk\n\n`, () => response.destroy());
  expect((await new Conversation(app, 'endpoint').say('Hi')).outcome).toEqual({ type: 'success' });
});

test('a first turn streams at once, whatever its run id', async () => {
  remote.script = (response, input) => void response.write(sse(earlier(input, text('Once')).slice(0, -1)));
  const chat = new Conversation(app, 'endpoint');
  const running = chat.say('Tell');
  await until(() => chat.text);
  await chat.stop();
  expect((await running).outcome).toEqual({ type: 'cancelled' });
});
