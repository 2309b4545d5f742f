import * as current from '@ag-ui/client';
import { jest } from '@jest/globals';
import * as client57 from 'agui-client-0.0.57';
import * as client59 from 'agui-client-0.0.59';
import { randomUUID } from 'node:crypto';
import { AguiAgent } from 'nestjs-agui';
import { startApp } from '../support/app.js';
import { RefundTool, setTitleTool, SupportAgent } from '../support/support-agent.js';

@AguiAgent({ name: 'everything' })
class EverythingAgent {
  *run() {
    const sub = { subagentRunId: 'research' };
    yield { type: 'REASONING_MESSAGE_CONTENT', messageId: 'thought', delta: 'Let me see.' };
    yield { type: 'REASONING_MESSAGE_END', messageId: 'thought' };
    yield { type: 'STEP_STARTED', stepName: 'plan' };
    yield { type: 'SUBAGENT_STARTED', name: 'researcher', ...sub };
    yield { type: 'STEP_STARTED', stepName: 'plan', ...sub };
    yield { type: 'TOOL_CALL_START', toolCallId: 'call', toolCallName: 'search', ...sub };
    yield { type: 'TOOL_CALL_ARGS', toolCallId: 'call', delta: '{}', ...sub };
    yield { type: 'TOOL_CALL_END', toolCallId: 'call', ...sub };
    const content = [{ type: 'text', text: 'Found it.' }];
    yield { type: 'TOOL_CALL_RESULT', messageId: 'result', toolCallId: 'call', content, ...sub };
    yield { type: 'STEP_FINISHED', stepName: 'plan', ...sub };
    yield { type: 'SUBAGENT_FINISHED', ...sub };
    yield { type: 'STEP_FINISHED', stepName: 'plan' };
    yield { type: 'ACTIVITY_SNAPSHOT', messageId: 'progress', activityType: 'progress', content: { done: 1 } };
    yield { type: 'CUSTOM', name: 'ping', value: 1 };
    yield 'Done.';
  }
}

@AguiAgent({ name: 'impatient' })
class ImpatientAgent {
  async *run(run) {
    const expiresAt = new Date(Date.now() - 1000);
    yield (await run.ask({ message: 'Which size?', responseSchema: { type: 'string' }, expiresAt })) ?? 'Too late.';
  }
}

let app;
beforeAll(async () => {
  app = await startApp({
    providers: [SupportAgent, RefundTool, EverythingAgent, ImpatientAgent],
    options: { clientTools: { enabled: true } },
  });
});
afterAll(() => app.close());

// The 1.0 client warns where the older ones throw.
let warn;
beforeEach(() => void (warn = jest.spyOn(console, 'warn')));
afterEach(() => {
  const warnings = [...warn.mock.calls];
  warn.mockRestore();
  expect(warnings).toEqual([]);
});

const image = { type: 'image', source: { type: 'data', value: 'AAAA', mimeType: 'image/png' } };
const old = {
  imagePart: { type: 'binary', mimeType: 'image/png', data: 'AAAA' },
  noAnswer: { payload: null },
  stopped: { type: 'RUN_ERROR', code: 'cancelled' },
};
const modern = { imagePart: image, noAnswer: {}, stopped: { type: 'RUN_FINISHED', outcome: { type: 'cancelled' } } };

describe.each([
  ['1.0', current.HttpAgent, modern],
  ['0.0.59', client59.HttpAgent, old],
  ['0.0.57', client57.HttpAgent, old],
])('HttpAgent %s', (_version, HttpAgent, dialect) => {
  const connect = (name = 'support') =>
    new HttpAgent({ url: `${app.url}/${name}`, headers: { Authorization: 'Bearer alice' } });

  /** Runs the agent and returns the closing event. */
  async function run(agent, parameters = {}, subscriber = {}) {
    const events = [];
    await agent.runAgent(parameters, { ...subscriber, onEvent: ({ event }) => void events.push(event) });
    expect(events[0]).toMatchObject({ type: 'RUN_STARTED', threadId: agent.threadId });
    return events.at(-1);
  }

  function say(agent, content, parameters?, subscriber?) {
    agent.addMessage({ id: randomUUID(), role: 'user', content });
    return run(agent, parameters, subscriber);
  }

  const finished = { type: 'RUN_FINISHED' };
  const answer = (agent) => agent.messages.at(-1).content;
  const resume = (agent, entry) => ({ resume: [{ interruptId: agent.pendingInterrupts[0].id, ...entry }] });

  it('chats over several turns and shares state', async () => {
    const agent = connect();
    await say(agent, 'state');
    expect(await say(agent, 'thanks')).toMatchObject(finished);
    expect(answer(agent)).toBe('Heard: state, thanks.');
    expect(agent.state).toEqual({ cart: ['tea'] });
  });

  it('takes reasoning, subagents, steps, activities and results in parts, turn after turn', async () => {
    const agent = connect('everything');
    expect(await say(agent, 'go')).toMatchObject(finished);
    expect(await say(agent, 'again')).toMatchObject(finished);
    const texts = (role) => agent.messages.filter((m) => m.role === role).map((m) => current.contentToText(m.content));
    expect(texts('reasoning')).toEqual(['Let me see.', 'Let me see.']);
    expect(texts('tool')).toEqual(['Found it.', 'Found it.']);
    expect(answer(agent)).toBe('Done.');
  });

  it('answers a frontend tool', async () => {
    const agent = connect();
    expect(await say(agent, 'title', { tools: [setTitleTool] })).toMatchObject(finished);
    const [call] = agent.messages.at(-1).toolCalls;
    agent.addMessage({ id: randomUUID(), role: 'tool', toolCallId: call.id, content: 'Set' });
    expect(await run(agent, { tools: [setTitleTool] })).toMatchObject(finished);
    expect(answer(agent)).toBe('The tool said: Set');
  });

  it('approves a tool, and takes the snapshots that a repeated approval gets', async () => {
    const agent = connect();
    await say(agent, 'refund');
    const approval = resume(agent, { status: 'resolved', payload: { approved: true } });
    expect(await run(agent, approval)).toMatchObject(finished);
    expect(await run(agent, approval)).toMatchObject(finished);
    expect(answer(agent)).toBe('The tool said: Refunded A-1');
    expect(app.nest.get(RefundTool).refundsIn(agent.threadId)).toBe(1);
  });

  it('cancels a question that has expired', async () => {
    const agent = connect('impatient');
    await say(agent, 'shoes');
    expect(await run(agent, resume(agent, { status: 'cancelled', ...dialect.noAnswer }))).toMatchObject(finished);
    expect(answer(agent)).toBe('Too late.');
  });

  it('sends an image', async () => {
    const agent = connect();
    const text = { type: 'text', text: 'look' };
    expect(await say(agent, [text, dialect.imagePart])).toMatchObject(finished);
    const { messages } = await app.json(`/threads/${agent.threadId}`);
    expect(messages[0].content).toEqual([text, image]);
  });

  it('learns that its run was stopped, and carries on', async () => {
    const agent = connect();
    const stop = async () => {
      await app.fetch(`/threads/${agent.threadId}/runs/slow/stop`, { method: 'POST', body: {} });
    };
    const closing = await say(agent, 'slow', { runId: 'slow' }, { onTextMessageContentEvent: stop });
    expect(closing).toMatchObject(dialect.stopped);
    await say(agent, 'next');
    expect(answer(agent)).toBe('Heard: slow, next.');
  });

  it('learns that its run failed, and carries on', async () => {
    const agent = connect();
    expect(await say(agent, 'fail')).toMatchObject({ type: 'RUN_ERROR' });
    await say(agent, 'next');
    expect(answer(agent)).toBe('Heard: fail, next.');
  });
});
