import { setTimeout as sleep } from 'node:timers/promises';
import { approve, call } from '../../libs/testing/src/contract/case.js';
import { agent, delegate, keyTool, last, play } from './fixtures/openai-agents-app.js';

const execute = async ({ key }: any) => {
  await sleep(key === 'bad' ? 1 : 10);
  if (key === 'bad') throw new Error('password=hunter2');
  return 'Found';
};
const lookup = (extra = {}) => keyTool('lookup', { execute, errorFunction: () => 'The ledger is closed.', ...extra });
const calls = [call('lookup', 'good'), call('lookup', 'bad'), call('lookup', 'good')];
const outcomes = [
  ['Found', 'done'],
  ['The ledger is closed.', 'failed'],
  ['Found', 'done'],
];

describe('a tool with an errorFunction is marked as failed, with that text', () => {
  test.each(['sdk', 'traced'])('beside calls that succeed (%s)', async (name) => {
    const run = await play(agent('a', { tools: [lookup()] }), [{ calls }, 'Sorry'], name).say('Go');
    expect(run.calls.map(({ id }) => [run.resultOf(id), run.statusOf(id)])).toEqual(outcomes);
  });

  test('inside a subagent', async () => {
    const inner = agent('inner', { tools: [lookup()] }).asTool({});
    const replies = [{ calls: [delegate('inner')] }, { calls }, 'Inner', 'Done'];
    const run = await play(agent('a', { tools: [inner] }), replies).say('Go');
    expect(run.calls.map(({ id }) => [run.resultOf(id), run.statusOf(id)])).toEqual([['Inner', 'done'], ...outcomes]);
  });

  test('after an approval', async () => {
    const chat = play(agent('a', { tools: [lookup({ needsApproval: true })] }), [{ calls: [calls[1]] }, 'Sorry']);
    const paused = await chat.say('Go');
    const [{ id }] = paused.calls;
    const run = await chat.answer(paused.interrupts, approve);
    expect([run.resultOf(id), run.statusOf(id)]).toEqual(outcomes[1]);
    expect(last().results[0].text).toBe('The ledger is closed.');
  });
});

test('a tool that times out is marked as failed', async () => {
  const slow = keyTool('slow', { execute: () => new Promise(() => {}), timeoutMs: 1 });
  const run = await play(agent('a', { tools: [slow] }), [{ calls: [call('slow', 'x')] }, 'Sorry']).say('Go');
  expect(run.statusOf(run.calls[0].id)).toBe('failed');
});

test('an error that ends the run reaches no client, and no call that it cut short is done', async () => {
  const tools = [lookup({ errorFunction: null }), keyTool('slow', { execute: () => sleep(30) })];
  const run = await play(agent('a', { tools }), [{ calls: [calls[1], call('slow', 'x')] }]).say('Go');
  expect([run.error.code, run.mentions('hunter2')]).toEqual(['agent_error', false]);
  expect(run.calls.map(({ id }) => run.statusOf(id))).not.toContain('done');
});
