import { setTimeout as sleep } from 'node:timers/promises';
import { EventType } from '@ag-ui/core';
import { approve, call, until } from '../../libs/testing/src/contract/case.js';
import type { Chat } from '../../libs/testing/src/contract/chat.js';
import { agent, delegate, keyTool, last, play, provider, ran } from './fixtures/openai-agents-app.js';

const SECRET = 'wren@example.org';
const has = (value: unknown) => JSON.stringify(value ?? '').includes(SECRET);
const verdict = (value: unknown) => ({ tripwireTriggered: has(value), outputInfo: null });
const outputGuardrails = [{ name: 'mail', execute: async ({ agentOutput }: any) => verdict(agentOutput) }];

/** Neither the screen, a read nor the next prompt has the secret, and the thread goes on. */
async function expectForgotten(chat: Chat) {
  expect([has(chat.client.messages), has(await chat.stored())]).toEqual([false, false]);
  provider.script = () => 'Fine';
  expect((await chat.say('Opening hours?')).text).toBe('Fine');
  expect(has(last().body)).toBe(false);
}

describe('an input guardrail', () => {
  test.each([
    ['the whole input', false, (input: unknown[]) => input],
    ['the newest message', false, (input: unknown[]) => input.at(-1)],
    ['the input beside the model', true, (input: unknown[]) => input],
  ])('that reads %s blocks only its own message', async (_what, runInParallel, pick) => {
    const execute = async ({ input }: any) => (await sleep(30), verdict(pick(input)));
    const chat = play(agent('a', { inputGuardrails: [{ name: 'mail', runInParallel, execute }] }), [
      'Hello',
      'I will write',
    ]);
    await chat.say('Hi');
    const run = await chat.say(`Write to ${SECRET}`);
    expect([run.error.code, run.text]).toEqual(['guardrail', '']);
    await expectForgotten(chat);
    expect(last().messages[0].text).toBe('Hi');
  });

  test('checks a message whose run was stopped before the verdict on the next turn', async () => {
    let checks = 0;
    const execute = ({ input }: any) =>
      checks++ ? Promise.resolve(verdict(input.at(-1))) : new Promise<never>(() => {});
    const chat = play(agent('a', { inputGuardrails: [{ name: 'mail', runInParallel: false, execute }] }), ['Fine']);
    const running = chat.say(`Write to ${SECRET}`);
    await until(() => checks > 0 && chat.latest.events.length > 0, 'the guardrail starts');
    await chat.stop();
    await running;
    expect((await chat.say('Go on')).text).toBe('Fine');
    expect(has(last().body)).toBe(false);
  });
});

describe('an output guardrail', () => {
  test('takes back the answer and its reasoning, and leaves the steps before it', async () => {
    const chat = play(agent('a', { outputGuardrails, tools: [keyTool('lookup')] }), [
      { text: 'Looking.', calls: [call('lookup', 'x')] },
      { reasoning: { text: `It is ${SECRET}` }, text: `Write to ${SECRET}` },
    ]);
    expect((await chat.say('Who?')).error.code).toBe('guardrail');
    await expectForgotten(chat);
    expect(last().messages.map(({ text }) => text)).toEqual(['Who?', 'Looking.', 'did x', 'Opening hours?']);
  });

  test('that throws takes back the answer that it could not check', async () => {
    let checks = 0;
    const execute = async () => (checks++ ? verdict('') : Promise.reject(new Error('Down')));
    const chat = play(agent('a', { outputGuardrails: [{ name: 'mail', execute }] }), [`Write to ${SECRET}`]);
    expect((await chat.say('Who?')).error.code).toBe('agent_error');
    await expectForgotten(chat);
  });

  test("checks a tool's result before clients get it, if that is the answer", async () => {
    const tools = [keyTool('lookup', { execute: ({ key }: any) => (key === 'mail' ? SECRET : 'Nine') })];
    const main = agent('a', { outputGuardrails, tools, toolUseBehavior: 'stop_on_first_tool' });
    const chat = play(main, [{ calls: [call('lookup', 'hours')] }, { calls: [call('lookup', 'mail')] }]);
    const allowed = await chat.say('When?');
    expect([allowed.resultOf(allowed.calls[0].id), allowed.finished().result]).toEqual(['Nine', 'Nine']);
    const run = await chat.say('Who?');
    expect([run.error.code, run.mentions(SECRET)]).toEqual(['guardrail', false]);
    await expectForgotten(chat);
  });

  test.each([
    ['the agent', () => agent('a', { outputGuardrails }), []],
    [
      'a subagent',
      () => agent('a', { tools: [agent('inner', { outputGuardrails }).asTool({})] }),
      [{ calls: [delegate('inner')] }],
    ],
  ])('of %s takes back the answer that a stop kept from it', async (_whose, build, before) => {
    const chat = play(build(), [...before, { text: [`Write to ${SECRET}`], end: 'hang' }]);
    const running = chat.say('Who?');
    await until(() => has(chat.latest?.events), 'the text');
    await chat.stop();
    await running;
    await expectForgotten(chat);
  });

  test('takes back the answer that a broken stream kept from it', async () => {
    const chat = play(agent('a', { outputGuardrails }), [{ text: [`Write to ${SECRET}`], end: 'eof' }]);
    expect(has((await chat.say('Who?')).events)).toBe(true);
    await expectForgotten(chat);
  });

  test('of a subagent takes back its answer, and fails its call', async () => {
    const chat = play(agent('a', { tools: [agent('inner', { outputGuardrails }).asTool({})] }), [
      { calls: [delegate('inner')] },
      `Write to ${SECRET}`,
      'Sorry',
    ]);
    const run = await chat.say('Who?');
    expect([run.of(EventType.SUBAGENT_ERROR).length, run.statusOf(run.calls[0].id)]).toEqual([1, 'failed']);
    await expectForgotten(chat);
  });
});

describe('a tool guardrail', () => {
  async function guarded(side: string, type: string, extra = {}) {
    const guardrail = { name: 'mail', run: async () => ({ behavior: { type, message: 'Not allowed.' } }) };
    const execute = () => (ran.push('lookup'), SECRET);
    const tools = [keyTool('lookup', { execute, [`${side}Guardrails`]: [guardrail], ...extra })];
    const chat = play(agent('a', { tools }), [{ calls: [call('lookup', 'x')] }, 'Sorry']);
    const run = await chat.say('Who?');
    return { chat, run, id: run.calls[0].id };
  }

  test.each([
    ['input', 'not_run', []],
    ['output', 'done', ['lookup']],
  ])('that rejects the %s gives its message as the result', async (side, status, runs) => {
    const { chat, run, id } = await guarded(side, 'rejectContent');
    expect([run.resultOf(id), run.statusOf(id), run.text, ran]).toEqual(['Not allowed.', status, 'Sorry', runs]);
    await expectForgotten(chat);
  });

  test.each([
    ['input', 'not_run'],
    ['output', 'done'],
  ])('that trips on the %s ends the run as `guardrail`', async (side, status) => {
    const { chat, run, id } = await guarded(side, 'throwException');
    expect([run.error.code, run.statusOf(id), run.mentions('Tripwire')]).toEqual(['guardrail', status, false]);
    await expectForgotten(chat);
  });

  test('that rejects an approved call does not leave it as done', async () => {
    const { chat, run, id } = await guarded('input', 'rejectContent', { needsApproval: true });
    const resumed = await chat.answer(run.interrupts, approve);
    expect([resumed.resultOf(id), resumed.statusOf(id), ran]).toEqual(['Not allowed.', 'failed', []]);
  });
});
