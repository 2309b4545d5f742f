import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { gemini, MockProvider, type ModelReply } from 'nestjs-agui/testing';
import { approve, call, shownResult, until } from '../../libs/testing/src/contract/case.js';
import { Chat } from '../../libs/testing/src/contract/chat.js';
import type { Served, Setup } from '../contract/fixtures/all-frameworks.js';
import { freshDatabase } from '../support/database.js';
import { compileInto } from './support/compile.js';

const frameworks = ['OpenAI Agents', 'LangGraph', 'Google ADK', 'AI SDK', 'Mastra'];
const libs = ['langgraph', 'google-adk', 'ai-sdk', 'mastra', 'testing'].map((name) => `libs/${name}/src`);
const children: ChildProcess[] = [];
let provider: MockProvider;
let first: Awaited<ReturnType<typeof start>>;
let second: typeof first;

async function start(compiled: string, setup: Setup) {
  const child = fork(join(compiled, 'test/contract/fixtures/all-frameworks.js'), [JSON.stringify(setup)], {
    execArgv: [],
    env: { ...process.env, MASTRA_TELEMETRY_DISABLED: '1', OPENAI_AGENTS_DISABLE_TRACING: '1' },
  });
  children.push(child);
  const failed = once(child, 'exit').then(() => Promise.reject(new Error('The process did not start.')));
  const [served] = (await Promise.race([once(child, 'message'), failed])) as [Served];
  const executions: string[] = [];
  child.on('message', (execution: string) => executions.push(execution));
  return { served, executions, pid: child.pid };
}

beforeAll(async () => {
  provider = await MockProvider.start(() => '', { formats: [gemini] });
  const scratch = mkdtempSync(join(process.env.AGUI_TEST_SCRATCH!, 'adapters-'));
  const compiled = compileInto(scratch, ...libs, 'test/contract/fixtures', 'test/support');
  const setup = {
    database: { ...freshDatabase(), poolSize: 2 },
    provider: { origin: provider.origin, url: provider.url },
  };
  [first, second] = await Promise.all([start(compiled, setup), start(compiled, setup)]);
}, 300_000);

afterAll(async () => {
  await Promise.all(children.filter((child) => child.kill('SIGKILL')).map((child) => once(child, 'exit')));
  await provider.close();
});

describe.each(frameworks)('%s', (framework) => {
  test.each(['nativeApproval', 'subagent'])('pauses in one process and resumes in another (%s)', async (agent) => {
    first.executions.length = second.executions.length = provider.requests.length = 0;
    const work = [{ calls: [call('lookup', 'x')] }, { calls: [call('wire', 'a')] }];
    const replies: (ModelReply | string)[] =
      agent === 'subagent'
        ? [{ calls: [first.served[framework].delegate] }, ...work, 'Invoice paid.', 'Sent.']
        : [...work, 'Sent.'];
    provider.script = () => replies.shift() ?? 'Welcome.';

    let serving = first;
    const chat = new Chat(() => serving.served[framework].url, agent, 'alice', {});
    const { interrupts } = await chat.say('Pay');
    const asked = provider.requests.length;

    serving = second;
    expect((await chat.answer(interrupts, approve)).text).toBe('Sent.');
    expect(shownResult(provider.requests[asked], 'lookup')).toContain(`lookup ran in ${first.pid}`);
    expect(shownResult(provider.requests[asked], 'wire')).toContain(`wire ran in ${second.pid}`);

    // The process that paused must not act on what it may remember.
    serving = first;
    (await chat.answer(interrupts, approve)).finished();
    expect((await chat.say('Thanks')).text).toBe('Welcome.');
    await until(() => second.executions.length > 0, 'the execution is reported');
    expect([first.executions, second.executions]).toEqual([['lookup:x'], ['wire:a']]);
    expect(provider.requests.flatMap(({ refusal }) => refusal ?? [])).toEqual([]);
  });
});
