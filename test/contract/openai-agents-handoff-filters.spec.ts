import { handoff, type HandoffInputData } from '@openai/agents';
import { removeAllTools } from '@openai/agents-core/extensions';
import { call, until } from '../../libs/testing/src/contract/case.js';
import { agent, keyTool, last, play } from './fixtures/openai-agents-app.js';

const transfer = { calls: [{ name: 'transfer_to_b' }] };
const lookup = (key: string) => ({ calls: [call('lookup', key)] });
const prompt = () => last().messages.flatMap(({ text }) => text || []);
const tools = [keyTool('lookup')];
const handingOver = (inputFilter: (data: HandoffInputData) => HandoffInputData) =>
  agent('a', { tools, handoffs: [handoff(agent('b', { tools }), { inputFilter })] });

test("a handoff's filter holds on later turns, for what came before the handoff", async () => {
  const replies = [lookup('old'), 'One', transfer, lookup('own'), 'Two', 'Three'];
  const chat = play(handingOver(removeAllTools), replies);
  for (const text of ['First', 'Second', 'Third']) await chat.say(text);
  expect(prompt()).toEqual(['First', 'One', 'Second', 'did own', 'Two', 'Third']);
});

test('the filter gets the same three parts each time', async () => {
  const seen: unknown[] = [];
  const chat = play(
    handingOver((data) => {
      const { inputHistory, preHandoffItems, newItems } = data;
      seen.push([inputHistory.length, ...[preHandoffItems, newItems].map((items) => items.map(({ type }) => type))]);
      return { ...data, inputHistory: inputHistory.slice(-1), preHandoffItems: [] };
    }),
    ['One', lookup('x'), { text: 'Over to b', ...transfer }, 'Two', 'Three'],
  );
  for (const text of ['First', 'Second', 'Third']) await chat.say(text);
  expect(seen).toEqual([seen[0], seen[0]]);
  expect(prompt()).toEqual(['Second', 'Over to b', '{"assistant":"b"}', 'Two', 'Third']);
});

test('the handoff and its filter hold when the run is then stopped', async () => {
  const chat = play(handingOver(removeAllTools), [lookup('x'), transfer, { text: 'Half', end: 'hang' }, 'Two']);
  const running = chat.say('First');
  await until(() => chat.latest.mentions('Half'), 'the target speaks');
  await chat.stop();
  await running;
  await chat.say('Second');
  expect([last().instructions, prompt()]).toEqual(['b', ['First', 'Half', 'Second']]);
});
