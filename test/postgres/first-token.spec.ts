import { randomUUID } from 'node:crypto';
import { jest } from '@jest/globals';
import { TICK_MS } from '../../src/runs/active/active-runs.js';
import { userMessage } from '../support/app.js';
import { freshDatabase, query } from '../support/database.js';
import { scriptedAgent } from '../support/scripted-agent.js';
import { framesOf, take, textOf } from '../support/sse.js';
import { gate, startWorkers, type WorkersApp } from '../workers/support.js';
import { isWord } from './support/turn.js';

const database = freshDatabase();
const agent = scriptedAgent();
let worker: WorkersApp;
let other: WorkersApp;

beforeAll(async () => {
  // With no tick and no follower's poll, an event reaches the other replica only if it is written and announced at once.
  const repeat = setInterval;
  const timers = jest
    .spyOn(globalThis, 'setInterval')
    .mockImplementation((step: any, ms) => repeat(ms === TICK_MS ? () => undefined : step, ms));
  const setup = { database, providers: [agent.provider], options: { timing: { leaseMs: 600_000 } } };
  worker = await startWorkers(setup);
  other = await startWorkers({ ...setup, workers: { work: false } });
  timers.mockRestore();
});
afterAll(() => Promise.all([worker.close(), other.close()]));

/** A run that says two messages, each when it is told to, and then waits to end. */
function steeredRun(threadId = randomUUID()) {
  const [first, second, end] = [gate(), gate(), gate()];
  const input = { threadId, runId: randomUUID(), messages: [userMessage('Hello')] };
  async function* script() {
    await first.opened;
    yield { type: 'TEXT_MESSAGE_CHUNK', messageId: randomUUID(), delta: 'one' };
    await second.opened;
    yield { type: 'TEXT_MESSAGE_CHUNK', messageId: randomUUID(), delta: 'two' };
    await end.opened;
  }
  const follow = () => other.fetch(`/threads/${threadId}/runs/${input.runId}/events`);
  const expectFirstTokens = async (following: Promise<Response>) => {
    first.open();
    const stream = framesOf(await following);
    expect(textOf(await take(stream, isWord))).toBe('one');
    second.open();
    expect(textOf(await take(stream, isWord))).toBe('two');
    end.open();
    expect((await take(stream)).at(-1)!.event.type).toBe('RUN_FINISHED');
  };
  agent.script = script;
  return { input, first, second, end, follow, expectFirstTokens };
}

describe('a follower on another replica gets the first token of each message without a tick', () => {
  it('if it comes before the token', async () => {
    const run = steeredRun();
    const own = await worker.post('agent', run.input);
    const following = run.follow();
    await following;
    await run.expectFirstTokens(following);
    await own.text();
  });

  it('if it comes after the token', async () => {
    const run = steeredRun();
    run.first.open();
    const own = framesOf(await worker.post('agent', run.input));
    await take(own, isWord);
    await run.expectFirstTokens(run.follow());
    await take(own);
  });

  it('if the run is queued', async () => {
    const run = steeredRun();
    const at = new Date(Date.now() + 300).toISOString();
    await other.post('agent', run.input, { headers: { prefer: 'respond-async' }, query: { at } });
    await run.expectFirstTokens(run.follow());
  });
});

it('a run that nobody follows writes its journal once', async () => {
  const run = steeredRun();
  const own = framesOf(await worker.post('agent', run.input));
  for (const step of [run.first, run.second]) {
    step.open();
    await take(own, isWord);
  }
  run.end.open();
  await take(own);
  const rows = 'SELECT FROM agui_events JOIN agui_threads ON id = thread WHERE thread_id = $1';
  expect(await query(database, rows, [run.input.threadId])).toHaveLength(1);
});
