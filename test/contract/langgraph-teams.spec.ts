import { EventType } from '@ag-ui/core';
import { jest } from '@jest/globals';
import { MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { createSupervisor } from '@langchain/langgraph-supervisor';
import { createHandoffTool, createSwarm } from '@langchain/langgraph-swarm';
import { createAgent, humanInTheLoopMiddleware, tool } from 'langchain';
import { LangGraphAdapter } from 'nestjs-agui/langgraph';
import { z } from 'zod';
import { approve, call } from '../../libs/testing/src/contract/case.js';
import type { Chat } from '../../libs/testing/src/contract/chat.js';
import { modelAt } from './fixtures/langgraph.js';
import { workbench } from './fixtures/workbench.js';

const bench = workbench(LangGraphAdapter);
const model = () => modelAt(bench.provider);
const wire = tool(({ key }) => bench.tools.execute('wire', key), {
  name: 'wire',
  schema: z.object({ key: z.string() }),
});
const member = (name: string, ...tools: any[]): any =>
  createAgent({
    name,
    model: model(),
    systemPrompt: `You are ${name}.`,
    tools,
    middleware: [humanInTheLoopMiddleware({ interruptOn: { wire: true } })],
  }).graph;
const answers = async (chat: Chat) =>
  (await chat.stored()).messages.flatMap((each) =>
    each.role === 'assistant' && each.content && !each.subagentRunId ? `${each.name}: ${each.content}` : [],
  );

test('the member of a swarm that answers is the answer, across an approval, and has the next turn', async () => {
  const agents = [member('desk', createHandoffTool({ agentName: 'billing' })), member('billing', wire)];
  const chat = bench.chat(createSwarm({ agents, defaultActiveAgent: 'desk' }).compile());
  bench.replies({ calls: [{ name: 'transfer_to_billing' }] }, { calls: [call('wire', 'a')] }, 'Paid.', 'Welcome.');
  const run = await chat.answer((await chat.say('Pay')).interrupts, approve);
  expect([run.text, run.of(EventType.SUBAGENT_STARTED)]).toEqual(['Paid.', []]);
  await chat.say('Thanks');
  expect(bench.lastRequest.instructions).toBe('You are billing.');
  expect(await answers(chat)).toEqual(['billing: Paid.', 'billing: Welcome.']);
  expect(bench.tools.executions).toEqual(['wire:a']);
});

test.each([true, false])('a supervisor and its members speak by name (addHandoffMessages: %s)', async (adds) => {
  const team = createSupervisor({ agents: [member('billing')], llm: model(), addHandoffMessages: adds });
  const chat = bench.chat(team.compile());
  bench.replies({ calls: [{ name: 'transfer_to_billing' }] }, 'It is 40.', 'Anything else?', 'Bye.');
  const run = await chat.say('My balance?');
  expect(run.of(EventType.TOOL_CALL_START).map(({ toolCallName }) => toolCallName)).toEqual(['transfer_to_billing']);
  await chat.say('No');
  expect(await answers(chat)).toEqual(['billing: It is 40.', 'supervisor: Anything else?', 'supervisor: Bye.']);
  // The second turn came from the checkpoint, which has both handoffs or neither.
  const calls = bench.lastRequest.messages.flatMap((each) => (each.role === 'assistant' ? each.calls : []));
  expect(calls.map(({ name }) => name)).toEqual(adds ? ['transfer_to_billing', 'transfer_back_to_supervisor'] : []);
});

test('an agent with a task of its own is a subagent, whose reply is the answer if the node returns it', async () => {
  const graph = new StateGraph(MessagesAnnotation).addNode('ask', async () => ({
    messages: (await member('researcher').invoke({ messages: ['Find it'] })).messages.at(-1),
  }));
  bench.replies('Found.');
  const run = await bench.chat(graph.addEdge(START, 'ask').compile()).say('Go');
  const [{ name, subagentRunId }] = run.of(EventType.SUBAGENT_STARTED);
  expect([name, run.textOf(subagentRunId), run.text]).toEqual(['researcher', 'Found.', 'Found.']);
});

test.each(['search', 'stock'])('a model that the tool %s calls is counted, and does not speak', async (name) => {
  const writeSql = async () => (await model().invoke('Write SQL'), '3 are late');
  const search = tool(writeSql, { name: 'search', schema: z.object({ key: z.string() }) });
  const execute = jest.spyOn(bench.tools, 'execute').mockImplementation(writeSql);
  const usage = { input: 5, output: 1 };
  bench.replies({ calls: [call(name, 'a')], usage }, { text: 'SELECT 1', usage }, { text: 'Three.', usage });
  const run = await bench.chat(createAgent({ model: model(), tools: [search] })).say('Late loans?');
  execute.mockRestore();
  expect([run.text, run.tokens, run.mentions('SELECT')]).toEqual(['Three.', [15, 3], false]);
  expect(bench.lastRequest.results).toMatchObject([{ text: '3 are late' }]);
});
