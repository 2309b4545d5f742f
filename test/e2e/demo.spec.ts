import { exec } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { promisify } from 'node:util';
import { HttpAgent, type RunAgentParameters } from '@ag-ui/client';
import { EventType } from '@ag-ui/core';
import { MockProvider } from 'nestjs-agui/testing';
import { startDemo, type Demo } from '../../examples/demo/demo.js';
import { apiAt, userMessage } from '../support/app.js';
import { freshDatabase } from '../support/database.js';
import { frames, framesOf, take, until } from '../support/sse.js';

let demo: Demo;
beforeAll(async () => {
  demo = await startDemo({ database: freshDatabase(), logger: false });
}, 120_000);
afterAll(() => demo.close());

const tools = [
  {
    name: 'confirm_action',
    description: 'Ask',
    parameters: { type: 'object', properties: { question: { type: 'string' } } },
  },
  { name: 'get_local_time', description: 'Time', parameters: { type: 'object', properties: {} } },
];
const seen = new Set<string>();

function open(agent = 'support') {
  const client = new HttpAgent({ url: `${demo.origin}/agui/${agent}`, headers: { authorization: 'Bearer bob' } });
  const run = async (parameters?: RunAgentParameters) => {
    await client.runAgent({ tools, ...parameters }, { onEvent: ({ event }) => void seen.add(event.type) });
    return client.messages.at(-1)?.content;
  };
  return {
    client,
    say: (content: string) => (client.addMessage({ id: randomUUID(), role: 'user', content }), run()),
    answer: (payload: unknown) =>
      run({ resume: [{ interruptId: client.pendingInterrupts[0].id, status: 'resolved', payload }] }),
    reply(content: string) {
      const [call] = client.messages
        .flatMap((message) => (message.role === 'assistant' && message.toolCalls) || [])
        .slice(-1);
      client.addMessage({ id: randomUUID(), role: 'tool', toolCallId: call.id, content });
      return run();
    },
  };
}

test('the printed command streams a run with a tool call and a state change', async () => {
  expect(demo.welcome).toContain('scripted model');
  const command = demo.welcome.slice(demo.welcome.indexOf('curl'));
  const { stdout } = await promisify(exec)(command, { env: { PATH: process.env.PATH } });
  const events = [...stdout.matchAll(/^data: (.*)$/gm)].map(([, json]) => JSON.parse(json));
  expect(events).toContainEqual(expect.objectContaining({ type: 'TOOL_CALL_START', toolCallName: 'get_order' }));
  expect(events.find(({ type }) => type === 'STATE_SNAPSHOT').snapshot.selectedOrder.id).toBe('1001');
  expect(events.at(-1)).toMatchObject({ type: 'RUN_FINISHED', outcome: { type: 'success' } });
});

test('the printed address serves the playground', async () => {
  const response = await fetch(/http\S+playground/.exec(demo.welcome)![0]);
  expect([response.status, response.headers.get('content-type')]).toEqual([200, expect.stringContaining('text/html')]);
});

test('a refund waits for approval', async () => {
  const chat = open();
  await chat.say('Refund order 1002');
  expect(await open().say('Show my orders')).toContain('| 1002 | Gooseneck kettle | €64 | delivered |');
  expect(await chat.answer({ approved: true })).toContain('**refunded**');
});

test("a large refund waits for a manager's token", async () => {
  const api = apiAt(`${demo.origin}/agui`);
  const chat = open();
  await chat.say('Refund order 1004');
  const path = `/approvals/${chat.client.pendingInterrupts[0].id}`;
  const decide = async (user: string) => (await api.fetch(path, { user, body: { approved: true } })).status;
  expect([await decide('bob'), await decide('alice'), await decide('manager')]).toEqual([404, 404, 200]);
  await until(async () => (await api.json(path, { user: 'manager' })).outcome === 'done');
  const { messages } = await api.json(`/threads/${chat.client.threadId}`, { user: 'bob' });
  expect(messages.at(-1).content).toContain('**refunded**');
});

test('rescheduling asks for a day', async () => {
  const chat = open();
  await chat.say('Reschedule order 1001');
  expect(await chat.answer({ day: 'Friday' })).toContain('arrives on Friday');
});

test('cancelling asks the frontend first', async () => {
  const chat = open();
  await chat.say('Cancel order 1003');
  expect(await chat.reply('{"confirmed":false}')).toBe('I left the order as it is.');
  await chat.say('Cancel order 1003');
  expect(await chat.reply('{"confirmed":true}')).toContain('**cancelled**');
});

test('a subagent answers questions about the policy', async () => {
  const chat = open();
  expect(await chat.say('What is the return policy?')).toContain('within 30 days');
  expect(chat.client.messages.some((message) => message.subagentRunId)).toBe(true);
});

test('the tour sends every kind of event that a run can hold', async () => {
  seen.clear();
  const chat = open('tour');
  await chat.say('Go');
  await chat.say('Now fail');
  // The module expands chunks, and sends the snapshot of messages when a thread is reloaded.
  const missing = Object.values(EventType).filter((type) => !seen.has(type) && !type.endsWith('_CHUNK'));
  expect(missing).toEqual([EventType.MESSAGES_SNAPSHOT]);
});

test('talks to the compatible server and the model that it is given', async () => {
  const server = await MockProvider.start(() => 'Hello from Ollama.');
  const model = { baseURL: server.url, name: 'llama3.2' };
  const local = await startDemo({ database: freshDatabase(), logger: false, model });
  const events = await apiAt(`${local.origin}/agui`).run('support', { messages: [userMessage('Hi')] });
  await local.close();
  await server.close();
  expect(events.at(-1)?.type).toBe(EventType.RUN_FINISHED);
  expect(server.requests).toMatchObject([{ format: 'openai-chat', model: 'llama3.2' }]);
  await expect(startDemo({ model: { baseURL: model.baseURL } })).rejects.toThrow('Set OPENAI_MODEL');
});

test('the stocktake survives a restart', async () => {
  const options = { database: freshDatabase(), logger: false as const };
  const first = await startDemo(options);
  const input = { threadId: 'stock', messages: [userMessage('Count 3 aisles')] };
  const response = await apiAt(`${first.origin}/agui`).post('stocktake', input, {
    query: { onDisconnect: 'continue' },
  });
  const stream = framesOf(response);
  await take(stream, ({ type }) => type === 'TEXT_MESSAGE_CONTENT');
  await stream.return(undefined);
  await first.close();

  const second = await startDemo(options);
  const api = apiAt(`${second.origin}/agui`);
  await frames(await api.fetch('/threads/stock/events'));
  const { messages } = await api.json('/threads/stock');
  await second.close();
  const counted = [1, 2, 3].map((aisle) => `Counted aisle ${aisle} of 3.`);
  expect(messages.slice(1).map(({ content }: any) => content)).toEqual([
    ...counted,
    'The stocktake is done, in 2 attempts.',
  ]);
});
