import { EventType } from '@ag-ui/core';
import { MastraAdapter } from 'nestjs-agui/mastra';
import { z } from 'zod';
import { mastraSettings } from '../support/models.js';
import { mastraAgent, register, toolsOf } from './fixtures/mastra.js';
import { useWorkbench } from './fixtures/tool-loop.js';
import { answers, toolLoopOutputCases } from './tool-loop-output.js';

const bench = useWorkbench(MastraAdapter);
let agents = 0;

toolLoopOutputCases(bench, {
  agent: async (format, tools, subagents) =>
    register(
      mastraAgent(bench.url, `agent-${++agents}`, {
        ...(await mastraSettings(format, bench.provider)),
        tools: toolsOf(tools),
        agents: subagents,
      }),
    ),
  delegate: (name) => ({ name: `agent-${name}`, args: { prompt: 'Do it' } }),
  twoSteps: { maxSteps: 2 },
  typed: (schema) => ({ structuredOutput: { schema } }),
  stopAt: (tool) => ({
    maxSteps: 1,
    stopWhen: ({ steps }) => steps.at(-1).toolCalls.some(({ toolName }) => toolName === tool),
  }),
});

test('the object of a second, structuring model is the result, its reasoning is hidden, and its failure is no guardrail', async () => {
  const { model } = await mastraSettings('anthropic', bench.provider);
  bench.replies('A young red.', { reasoning: { text: 'Hm' }, text: '{"year":2021}' }, 'An old white.', 'No JSON');
  const structuredOutput = { schema: z.object({ year: z.number() }), model, jsonPromptInjection: true };
  const chat = bench.chat(mastraAgent(bench.url, 'main'), { structuredOutput });
  const run = await chat.say('A wine?');
  expect([run.text, run.finished().result]).toEqual(['A young red.', { year: 2021 }]);
  expect(run.of(EventType.REASONING_START)).toEqual([]);

  expect((await chat.say('Another?')).error.code).toBe('agent_error');
  expect(answers((await chat.stored()).messages)).toEqual(['A young red.', 'An old white.']);
});

test("Mastra's timeout ends the run with an error that says so", async () => {
  bench.replies({ text: 'Hm', end: 'hang' });
  const run = await bench
    .chat(mastraAgent(bench.url, 'main'), { modelSettings: { timeout: { totalMs: 50 } } })
    .say('Think');
  expect(run.error.code).toBe('agent_timeout');
});

test.each(['a retry', 'a fallback model'])('the text of a failed attempt is withdrawn before %s', async (kind) => {
  const { model } = await mastraSettings('anthropic', bench.provider);
  const again = { id: 'again', processAPIError: () => ({ retry: true }) };
  const config = kind === 'a retry' ? { model, errorProcessors: [again] } : { model: [{ model }, { model }] };
  bench.replies({ text: 'Half an', end: kind === 'a retry' ? 'overloaded' : 'cut' }, 'A whole answer.', 'Bye.');
  const agent = mastraAgent(bench.url, 'main', { ...config, errorProcessorDefaults: false });
  const chat = bench.chat(agent, { maxProcessorRetries: 1 });
  await chat.say('Answer');
  for (const { messages } of [chat.client, await chat.stored()]) expect(answers(messages)).toEqual(['A whole answer.']);
  await chat.say('Thanks');
  expect(JSON.stringify(bench.lastRequest.body)).not.toContain('Half an');
});
