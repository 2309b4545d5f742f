import { jest } from '@jest/globals';
import { InMemoryStore } from '@mastra/core/storage';
import { Memory } from '@mastra/memory';
import { Logger } from '@nestjs/common';
import { MastraAdapter, memoryResourceOf } from 'nestjs-agui/mastra';
import { mastraAgent, register } from './fixtures/mastra.js';
import { useWorkbench } from './fixtures/tool-loop.js';

const bench = useWorkbench(MastraAdapter);
const remember = { calls: [{ name: 'updateWorkingMemory', args: { memory: 'Likes Gamay' } }] };
const knows = () => bench.lastRequest.instructions.includes('Likes Gamay');

function agentWith(options: object) {
  const memory = new Memory({ storage: new InMemoryStore(), options });
  return { memory, agent: register(mastraAgent(bench.url, 'main', { memory })) };
}

test("working memory follows the thread's owner into a new thread, and reaches nobody else", async () => {
  const { agent } = agentWith({ workingMemory: { enabled: true } });
  bench.replies(remember, 'Noted.', 'Gamay.', 'No idea.');
  await bench.chat(agent).say('I like Gamay');
  await bench.chat(agent).say('What do I like?');
  expect(knows()).toBe(true);
  await bench.chat(agent, {}, 'bob').say('What do I like?');
  expect(knows()).toBe(false);
});

test("a thread's working memory stays in it, also if another user picks the same thread id", async () => {
  const { agent } = agentWith({ workingMemory: { enabled: true, scope: 'thread' } });
  bench.replies(remember, 'Noted.', 'Gamay.', 'No idea.');
  const [own, other] = [bench.chat(agent), bench.chat(agent, {}, 'bob')];
  other.client.threadId = own.client.threadId;
  await own.say('I like Gamay');
  await own.say('What do I like?');
  expect(knows()).toBe(true);
  (await other.say('What do I like?')).finished();
  expect(knows()).toBe(false);
});

test("Mastra's storage gets no messages, and the model gets each once", async () => {
  const { agent, memory } = agentWith({ workingMemory: { enabled: true }, lastMessages: 20, generateTitle: true });
  let resourceId = '';
  bench.replies('Hello.', 'Bye.');
  const chat = bench.chat(agent, ({ user }) => ((resourceId = memoryResourceOf(user)), {}));
  for (const text of ['Hi', 'Thanks']) await chat.say(text);
  expect(bench.lastRequest.messages.map(({ text }) => text)).toEqual(['Hi', 'Hello.', 'Thanks']);
  const { threads } = await memory.listThreads({ filter: { resourceId } });
  expect((await memory.recall({ threadId: threads[0].id })).messages).toEqual([]);
});

test('an approved call updates the working memory too', async () => {
  const { agent } = agentWith({ workingMemory: { enabled: true } });
  bench.replies(remember, 'Noted.');
  const chat = bench.chat(agent, { requireToolApproval: true });
  await chat.answer((await chat.say('I like Gamay')).interrupts, { approved: true });
  expect(knows()).toBe(true);
});

test('the log says once that memory of messages is off', async () => {
  const warn = jest.spyOn(Logger.prototype, 'warn');
  bench.replies('Hello.', 'Bye.');
  const chat = bench.chat(agentWith({ observationalMemory: true }).agent);
  for (const text of ['Hi', 'Thanks']) (await chat.say(text)).finished();
  expect(warn.mock.calls).toEqual([[expect.stringContaining('observationalMemory')]]);
  warn.mockRestore();
});
