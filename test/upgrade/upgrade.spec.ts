import { frames } from '../support/sse.js';
import { executions, frameworks, startUpgradeApp, type UpgradeApp } from './app.js';
import { files, oddText, waiting } from './conversations.js';
import { signature } from './model.js';
import { readAll } from './read-all.js';
import { released, releasedDatabase } from './released-database.js';
import { remindProvider } from './remind-provider.js';
import { alice, openTab } from './tab.js';

// Today's code on what release 0.1.0 stored. generate.js says where the fixtures come from.

let app: UpgradeApp;
let upgraded: Record<string, any>;

const names = Object.keys(frameworks);
const before = (kind: string, threadId: string) => released[`${kind} ${alice} ${threadId}`];
const after = (kind: string, threadId: string) =>
  upgraded[`${kind} ${kind === 'export' ? 'alice' : alice} ${threadId}`];
const read = (threadId: string) => app.json(`/threads/${threadId}`, { user: alice });
/** A tab that was loaded before the upgrade, and stayed open. */
const oldTab = (threadId: string) => openTab(app, before('thread', threadId));
const lastRequest = () => app.provider.requests.at(-1)!;
const heard = { ended: 'success', text: 'Heard: Thanks.' };

/** An answer of the release as a pattern, with the few things that differ on purpose. */
function expected(name: string) {
  return JSON.parse(JSON.stringify(released[name]), function (key, value) {
    // Whoever ends the killed replica's run picks the time, and the id of the missing result.
    const isRecovered =
      key === 'finishedAt' || (String(this.content).startsWith('Outcome unknown') && /^(id|messageId)$/.test(key));
    if (/ (lost|killed)$/.test(name) && isRecovered) return expect.any(String);
    // A read now shows the arguments that ran, and no longer offers the approval of a replaced branch.
    if (/^(thread|branches|export) .*-edited$/.test(name) && key === 'arguments') return '{"key":"another-order"}';
    if (name === `branches ${alice} replaced` && key === 'interrupts') return [];
    return value;
  });
}

/** Approves or answers what the thread's first run asked, as a tab that missed the first answer would. */
async function answerAgain(threadId: string, payload: unknown) {
  const [{ runId, agent }] = before('runs', threadId);
  const replay = await frames(await app.fetch(`/threads/${threadId}/runs/${runId}/events`, { user: alice }));
  const [{ id }] = replay.at(-1)!.event.outcome.interrupts;
  const { messages } = before('branches', threadId)[0] ?? before('thread', threadId);
  const resume = [{ interruptId: id, status: 'resolved', payload }];
  const response = await app.post(agent, { threadId, messages, resume }, { user: alice });
  await response.text();
  return response.status;
}

beforeAll(async () => {
  app = await startUpgradeApp(await releasedDatabase());
  upgraded = await readAll(app);
  await remindProvider(app);
  // So does a remote agent, which remembers its paused subagent by the id of the call.
  await openTab(app, { threadId: 'reminder', agent: 'remote-team' }, 'dave').say('Use researcher on remote-nested.');
}, 180_000);
afterAll(() => app.close());
beforeEach(() => void (executions.length = 0));
afterEach(() => expect(app.provider.requests.splice(0).flatMap(({ refusal }) => refusal ?? [])).toEqual([]));

describe('what was stored', () => {
  test('is all there, and nothing else', () => {
    expect(Object.keys(upgraded)).toEqual(Object.keys(released));
  });

  test.each(['list', 'thread', 'branches', 'runs', 'replays', 'attachments', 'export', 'usage'])(
    'reads as it did: %s',
    (kind) => {
      const answers = Object.keys(released).filter((name) => name.startsWith(`${kind} `));
      expect(answers).not.toEqual([]);
      for (const name of answers) {
        expect({ [name]: upgraded[name] }).toMatchObject({ [name]: expected(name) });
        expect(upgraded[name].state).toEqual(released[name].state);
      }
    },
  );
});

describe('what the release did not show', () => {
  // A remote agent words its own results, so their text does not say whether a call failed.
  const inProcess = names.filter((name) => name !== 'remote');

  test.each([
    ['state', { status: 'completed' }],
    ['bare-approval', { status: 'interrupted' }],
    ['stopped', { status: 'cancelled' }],
    ['failed', { status: 'failed', error: { code: 'agent_error', message: 'The agent failed.' } }],
    ['lost', { status: 'failed', error: { code: 'run_lost', message: expect.any(String) } }],
  ])('%s: how the run ended', (threadId, ending) => {
    const [{ runId }] = before('runs', threadId);
    const [{ id: messageId }] = before('thread', threadId).messages;
    expect(after('thread', threadId).status).toBe(ending.status);
    expect(after('thread', threadId).turns).toEqual([{ messageId, runId, ...ending }]);
    expect(after('runs', threadId)).toMatchObject([{ attempts: 1, ...ending }]);
    expect(after('export', threadId).runs).toMatchObject([ending]);
  });

  test.each(['bare-branches', 'langgraph-branches'])('%s: the versions of a turn', (threadId) => {
    const [first, ...versions] = before('runs', threadId).map(({ runId }) => runId);
    const branches = versions.map((runId, index) => ({ runId, current: index === 2 }));
    expect(after('thread', threadId).turns).toMatchObject([{ runId: first }, { runId: versions[2], branches }]);
  });

  const byAlice = (status: string, reason?: string) => ({ status, decidedBy: 'alice', reason });
  test.each([
    ...['bare', 'openai'].flatMap((name) => [
      [`${name}-approved`, 'done', byAlice('approved')],
      [`${name}-edited`, 'done', byAlice('approved')],
      [`${name}-denied`, 'not_run', byAlice('denied', 'Too much.')],
      [`${name}-expired`, 'not_run', { status: 'expired' }],
    ]),
    ...names.map((name) => [`${name}-spent`, 'done', byAlice('approved')]),
    ...names.map((name) => [`${name}-native-denied`, 'not_run', byAlice('denied')]),
    ['odd-reason', 'not_run', byAlice('denied', oddText)],
    ['cancelled', 'not_run', byAlice('cancelled')],
    ['killed', 'unknown', byAlice('approved')],
  ] as [string, string, object][])('%s: the decision, and that its call is %s', (threadId, status, decided) => {
    const [asking, answering] = before('runs', threadId);
    const decision = { ...decided, decidedAt: answering.startedAt };
    const [{ toolCallId, requestedArguments, ...call }] = after('thread', threadId).calls;
    expect(call).toEqual({ status, decision });
    expect(requestedArguments).toBe(threadId.endsWith('-edited') ? `{"key":"${threadId}"}` : undefined);
    const [{ answer: _, ...exported }] = after('export', threadId).interrupts;
    expect(exported).toEqual({ ...decision, runId: asking.runId, interrupt: expect.objectContaining({ toolCallId }) });
  });

  test.each([
    ['bare-tool-failed', 'failed'],
    ['openai-tool-failed', 'failed'],
    ['stopped', 'unknown'],
    ['lost', 'unknown'],
    ['answered', 'done'],
    ...names.flatMap((name) => [
      [`${name}-done`, 'done'],
      [`${name}-frontend`, 'pending'],
    ]),
    ...inProcess.map((name) => [`${name}-broken`, 'failed']),
  ])('%s: a call without an approval is %s', (threadId, status) => {
    expect(after('thread', threadId).calls).toEqual([{ toolCallId: expect.any(String), status }]);
  });

  test('an export has each open interrupt, each answer, and the approval that a branch replaced', () => {
    for (const { threadId } of waiting) {
      const [{ runId }] = before('runs', threadId);
      const [interrupt] = before('thread', threadId).interrupts;
      expect(after('export', threadId).interrupts).toEqual([{ runId, interrupt, status: 'pending' }]);
    }
    expect(after('export', 'answered').interrupts).toMatchObject([{ status: 'answered', answer: { day: 'Monday' } }]);
    expect(after('export', 'open-second').interrupts).toMatchObject([{ status: 'approved' }, { status: 'pending' }]);
    expect(after('export', 'replaced').interrupts).toMatchObject([{ status: 'superseded' }]);
    expect(after('branches', 'replaced')[0].calls).toMatchObject([
      { status: 'not_run', decision: { status: 'superseded' } },
    ]);
  });
});

describe('a thread goes on', () => {
  test.each(waiting)('$threadId: the answer runs the call once', async ({ threadId, answer, executes }) => {
    const tab = oldTab(threadId);
    expect(await tab.answer(before('thread', threadId), answer)).toMatchObject({ ended: 'success' });
    expect(executions).toEqual([executes]);
    // The ADK workflow has no model, so it says nothing, and asks anew on each turn.
    const hasModel = threadId !== 'adk-own-question';
    if (hasModel) expect(tab.client.messages.at(-1)!.content).toContain(executes.replace(':', ' did '));
    expect(await tab.say('Thanks.')).toMatchObject(hasModel ? heard : { ended: 'interrupt' });
    await answerAgain(threadId, answer);
    expect(executions).toEqual([executes]);
  });

  test.each([
    ['open-patched', 'open-patched'],
    ['open-held', 'open-held'],
    ['open-second', 'open-second'],
    ['open-odd', oddText],
  ])('%s: the approval is still open', async (threadId, key) => {
    const run = await oldTab(threadId).answer(before('thread', threadId), { approved: true });
    expect([run.ended, executions]).toEqual(['success', [`refund:${key}`]]);
  });

  test('the approval of a replaced branch is refused', async () => {
    expect(await answerAgain('replaced', { approved: true })).toBe(409);
    expect(await read('replaced')).toEqual(after('thread', 'replaced'));
    expect(await oldTab('replaced').say('Thanks.')).toMatchObject(heard);
    expect(executions).toEqual([]);
  });

  test('an approved call whose replica was killed does not run again', async () => {
    expect(await answerAgain('killed', { approved: true })).toBe(200);
    const { messages } = await read('killed');
    expect(messages.at(-1).content).toMatch(/^Result: Outcome unknown/);
    expect(executions).toEqual([]);
  });

  test("an agent's own question is answered", async () => {
    const run = await oldTab('agent-question').answer(before('thread', 'agent-question'), { day: 'Friday' });
    expect(run).toMatchObject({ ended: 'success', text: 'Result: Friday' });
  });

  test.each(['bare', ...names])('%s: a pending frontend call takes its result', async (name) => {
    const tab = oldTab(`${name}-frontend`);
    const [toolCallId] = before('thread', `${name}-frontend`).pendingToolCallIds;
    tab.client.addMessage({ id: 'result', role: 'tool', toolCallId, content: 'Highlighted' });
    expect(await tab.run()).toMatchObject({ ended: 'success', text: expect.stringContaining('Highlighted') });
  });

  test.each(names)('%s: the model gets the earlier turns, with their file and signature', async (name) => {
    expect(await oldTab(`${name}-done`).say('Thanks.')).toMatchObject(heard);
    const result = expect.stringContaining(`lookup did ${name}-done`);
    expect(lastRequest().messages).toMatchObject([
      { role: 'user', text: 'See this.', attachments: [{ url: `data:image/png;base64,${files[0].source.value}` }] },
      { role: 'assistant', text: 'Heard: See this.' },
      { role: 'user', text: `Use lookup on ${name}-done.` },
      { role: 'assistant', calls: [{ name: 'lookup' }], signatures: [signature] },
      { role: 'tool', text: result },
      { role: 'assistant', text: result },
      { role: 'user', text: 'Thanks.' },
    ]);
    expect(executions).toEqual([]);
  });

  test.each([
    'cancelled',
    ...names.flatMap((name) => [`${name}-spent`, `${name}-native-denied`]),
    ...['approved', 'edited', 'denied', 'expired'].flatMap((decision) => [`bare-${decision}`, `openai-${decision}`]),
  ])('%s: a spent approval runs nothing, answered again or regenerated', async (threadId) => {
    const [paused] = before('branches', threadId);
    expect(await answerAgain(threadId, { approved: true })).toBe(200);
    expect(await oldTab(threadId).say('Thanks.')).toMatchObject(heard);
    if (!/denied|expired|cancelled/.test(threadId)) {
      const regenerated = await openTab(app, { ...paused, messages: paused.messages.slice(0, 1) }).run();
      expect(regenerated).toMatchObject({ ended: 'success', text: expect.stringContaining(' did ') });
    }
    expect(executions).toEqual([]);
  });

  test.each([
    'failed',
    'stopped',
    'lost',
    'answered',
    'attachments',
    'state',
    'patched',
    'archived',
    'odd-text',
    'odd-reason',
    'bare-tool-failed',
    'openai-tool-failed',
    'bare-branches',
    'langgraph-branches',
  ])('%s: a further turn adds to what was there', async (threadId) => {
    const { messages, state } = expected(`thread ${alice} ${threadId}`);
    expect(await oldTab(threadId).say('Thanks.')).toMatchObject(heard);
    const thread = await read(threadId);
    expect(thread.messages).toMatchObject([...messages, { content: 'Thanks.' }, { content: heard.text }]);
    expect([thread.state, executions]).toEqual([state, []]);
  });

  test('a replaced branch goes on, without what replaced it', async () => {
    await openTab(app, before('branches', 'langgraph-branches')[1]).say('Thanks.');
    const said = lastRequest().messages.map(({ text }) => text);
    expect(said).toEqual(['One.', 'Heard: One.', 'Two.', 'Heard: Two.', 'Thanks.']);
  });

  test('the model gets odd text as it was typed', async () => {
    await oldTab('odd-text-langgraph').say('Thanks.');
    expect(lastRequest().messages[0].text).toBe(oddText);
  });
});
