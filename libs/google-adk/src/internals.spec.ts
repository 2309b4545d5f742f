import {
  AgentTool,
  BasePlugin,
  Context,
  createEvent,
  createSession,
  FunctionTool,
  InvocationContext,
  LlmAgent,
  PluginManager,
} from '@google/adk';
import { z } from 'zod';
import {
  agentOfTool,
  isCallLimit,
  isDefaultHint,
  isPluginError,
  runAgentTool,
  withOriginalErrors,
} from './internals.js';

const agent = new LlmAgent({ name: 'inner' });
const invocation = () =>
  new InvocationContext({
    invocationId: 'i',
    agent,
    session: createSession({ id: 's', appName: 'app', userId: 'u' }),
    pluginManager: new PluginManager(),
    runConfig: { maxLlmCalls: 1 },
  });
const context = () => new Context({ invocationContext: invocation(), functionCallId: 'c' });
const thrown = new Error('Down');
const own = (config = {}) =>
  new FunctionTool({
    name: 'own',
    description: '',
    parameters: z.object({ key: z.string() }),
    execute: () => Promise.reject(thrown),
    ...config,
  });

describe('ADK still', () => {
  test('keeps the agent of an AgentTool in `agent`, and runs it with `runAsync`', async () => {
    const tool = new AgentTool({ agent });
    expect(agentOfTool(tool)).toBe(agent);
    async function* standIn() {
      yield createEvent({ author: 'inner', content: { role: 'model', parts: [{ text: 'From the stand-in' }] } });
    }
    expect(await runAgentTool(tool, { args: { request: 'Go' }, toolContext: context() }, standIn)).toBe(
      'From the stand-in',
    );
  });

  test('keeps the function and the schema of a FunctionTool in `execute` and `parameters`', async () => {
    const run = (key: unknown) => withOriginalErrors(own()).runAsync({ args: { key }, toolContext: context() });
    await expect(run('a')).rejects.toBe(thrown);
    expect(await run(7)).toEqual({ error: expect.stringContaining('Invalid arguments') });
  });

  test('words its default hint for a confirmation as we expect', async () => {
    const toolContext = context();
    await own({ requireConfirmation: true }).runAsync({ args: { key: 'a' }, toolContext });
    expect(isDefaultHint(toolContext.actions.requestedToolConfirmations.c.hint)).toBe(true);
  });

  test('words the error of a plugin as we expect', async () => {
    class Failing extends BasePlugin {
      override beforeRunCallback = () => Promise.reject(thrown);
    }
    const running = new PluginManager([new Failing('app')]).runBeforeRunCallback({ invocationContext: invocation() });
    expect(isPluginError(await running.catch((each: unknown) => each))).toBe(true);
  });

  test('words the error of maxLlmCalls as we expect', async () => {
    const limited = invocation();
    limited.incrementLlmCallCount();
    const error = await (async () => limited.incrementLlmCallCount())().catch((each: unknown) => each);
    expect(isCallLimit(error)).toBe(true);
  });
});
