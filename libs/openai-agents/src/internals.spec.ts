import { Agent, RunContext, Runner, tool } from '@openai/agents';
import { z } from 'zod';
import { forRun, isAgentTool, isToolError, modelThatMakes, onToolFailure, withoutContext } from './internals.js';

const fails = () => Promise.reject(new Error('Down'));
const own = (config = {}) =>
  tool({ name: 'own', description: '', parameters: z.object({}), execute: fails, ...config });
const calling = (name: string, tools: Agent['tools'], json = '{}') =>
  new Agent({
    name: `calls ${name}`,
    tools,
    model: modelThatMakes({ type: 'function_call', callId: name, name, arguments: json }),
    toolUseBehavior: 'stop_on_first_tool',
  });
const runner = new Runner({ tracingDisabled: true });

describe('the OpenAI Agents SDK still', () => {
  test('gives only agent tools an `on`', () => {
    expect([new Agent({ name: 'a' }).asTool({}), own()].map(isAgentTool)).toEqual([true, false]);
  });

  test('asks `getAllTools` for the tools of a run', async () => {
    const parts = { tools: () => [own({ execute: () => 'injected' })], model: (model: any) => model };
    expect((await runner.run(forRun(calling('own', []), parts), 'Go')).finalOutput).toBe('injected');
  });

  test('gives a fixed text for a tool that throws', async () => {
    expect(isToolError((await runner.run(calling('own', [own()]), 'Go')).finalOutput!)).toBe(true);
  });

  test('puts the error that an errorFunction hides on the current span', async () => {
    const agent = calling('own', [own({ errorFunction: () => 'Closed' })]);
    let failures = 0;
    agent.on('agent_tool_start', () => onToolFailure(() => failures++));
    expect([(await runner.run(agent, 'Go')).finalOutput, failures]).toEqual(['Closed', 1]);
  });

  test('writes the run context to `context.context`, and nested states to `pendingAgentToolRuns`', async () => {
    const inner = calling('own', [own({ needsApproval: true })]).asTool({ toolName: 'inner' });
    const context = new RunContext({ key: 'sk-secret' });
    const state = (await runner.run(calling('inner', [inner], '{"input":"Go"}'), 'Go', { context })).state.toString();
    expect(state.match(/sk-secret/g)?.length).toBeGreaterThan(1);
    expect(withoutContext(state)).not.toContain('sk-secret');
  });
});
