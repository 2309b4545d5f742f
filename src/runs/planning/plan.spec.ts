import type { Message } from '@ag-ui/core';
import { AguiSettings } from '../../config/options.js';
import { ThreadTree } from '../../history/thread-tree.js';
import type { StoredRun } from '../../sessions/stored.js';
import type { StoredInterrupt } from '../../sessions/stored-interrupt.js';
import type { RunCommand } from '../command/run-command.js';
import { planRun, type RunPlan } from './plan.js';

const user = (id: string, content = id): Message => ({ id, role: 'user', content });
const reply = (id: string): Message => ({ id, role: 'assistant', content: id });
const call = (id: string): Message => ({
  id: `made-${id}`,
  role: 'assistant',
  toolCalls: [{ id, type: 'function', function: { name: 'pay', arguments: '{}' } }],
});
const result = (toolCallId: string, id = `result-${toolCallId}`): Message => ({
  id,
  role: 'tool',
  toolCallId,
  content: 'ok',
});
const yes = (interruptId: string) => ({ interruptId, status: 'resolved' as const, payload: { approved: true } });

type RunSpec = [input: Message[], output: Message[], rest?: Partial<StoredRun> & { pending?: string[] }];

/** Each run continues the one before it, unless it names another parent. */
function treeOf(runs: RunSpec[], interrupts: StoredInterrupt[] = []): ThreadTree {
  const tree = new ThreadTree('pk', { tenant: '', userId: 'ann' });
  const stored = runs.map(([input, output, { pending, ...rest } = {}], index): StoredRun => {
    const seq = index + 1;
    return {
      seq,
      uid: `uid-${seq}`,
      runId: `run-${seq}`,
      agent: 'agent',
      status: 'completed',
      parent: index ? { seq: index } : undefined,
      input: { messages: input, requestDigest: `digest-${seq}` },
      output: { messages: output, pendingToolCallIds: pending },
      size: 0,
      ...rest,
    };
  });
  tree.add(stored, interrupts);
  return tree;
}

/** The approval of the call with the same id. */
const approval = (id: string, seq: number, rest: Partial<StoredInterrupt> = {}): StoredInterrupt => ({
  seq,
  ordinal: 0,
  agent: 'agent',
  status: 'pending',
  interrupt: { id: `may-${id}`, reason: 'tool_call', toolCallId: id },
  continuation: { kind: 'tool', toolName: 'pay', args: {} },
  ...rest,
});
const spent = (resumedBy: number) => ({ status: 'approved' as const, answer: yes(''), resumedBy });

const twoTurns = treeOf([
  [[user('u1')], [reply('a1')]],
  [[user('u2')], [reply('a2')]],
]);
const asking: RunSpec = [[user('u1')], [call('c')], { status: 'interrupted' }];
const waiting = treeOf([asking], [approval('c', 1)]);
const waitingForTwo = treeOf([[[user('u1')], [call('c'), call('d')]]], [approval('c', 1), approval('d', 1)]);
const overdue = treeOf(
  [asking],
  [approval('c', 1, { interrupt: { ...approval('c', 1).interrupt, expiresAt: '2000-01-01' } })],
);
const paidRun: RunSpec = [[], [result('c'), reply('a1')]];
const paid = treeOf([asking, paidRun], [approval('c', 1, spent(2))]);
const failedRun: RunSpec = [[], [result('c')], { status: 'failed' }];
const paidThenFailed = treeOf([asking, failedRun], [approval('c', 1, spent(2))]);
const failedThenMovedOn = treeOf([asking, failedRun, [[user('u2')], [reply('a2')]]], [approval('c', 1, spent(2))]);
const replacedAndPaid = treeOf(
  [asking, [[], [call('d')], { parent: { seq: 1, cut: 1 } }], [[], [result('d'), reply('a1')]]],
  [approval('c', 1, { status: 'superseded' }), approval('d', 2, spent(3))],
);
const replaced = treeOf(
  [asking, [[], [reply('a1')], { parent: { seq: 1, cut: 1 } }]],
  [approval('c', 1, { status: 'superseded' })],
);
const calling: RunSpec = [[user('u1')], [call('f')], { pending: ['f'] }];
const awaiting = treeOf([calling]);
const answered = treeOf([calling, [[result('f')], [reply('a1')]]]);
const abandoned = treeOf([calling, [[], [reply('a1')], { parent: { seq: 1, cut: 1 } }]]);

interface Request extends Partial<Pick<RunCommand, 'agent' | 'fullTranscript' | 'requestDigest'>> {
  messages?: Message[];
  resume?: RunCommand['input']['resume'];
  runId?: string;
  enqueued?: boolean;
}

function plan(tree: ThreadTree, { messages = [], resume, runId = 'new', enqueued = false, ...rest }: Request) {
  const command: RunCommand = {
    key: { tenant: '', userId: 'alice', threadId: 't' },
    actor: 'alice',
    agent: 'agent',
    input: { threadId: 't', runId, messages, resume, tools: [], context: [] },
    fullTranscript: false,
    requestDigest: '',
    ...rest,
  };
  return planRun(tree, command, { windowKey: '', capabilities: {}, settings: new AguiSettings() }, enqueued);
}

const [u1, a1, u2, a2, next] = [user('u1'), reply('a1'), user('u2'), reply('a2'), user('next')];

test.each<[string, ThreadTree, Request, RunPlan['parent'], string[]]>([
  ['a first message starts a root', treeOf([]), { messages: [next] }, undefined, ['next']],
  ['a lone message follows the newest run', twoTurns, { messages: [next] }, { seq: 2 }, ['next']],
  ['so does the whole transcript', twoTurns, { messages: [u1, a1, u2, a2, next] }, { seq: 2 }, ['next']],
  [
    'a full transcript of nothing stored is a new root',
    twoTurns,
    { messages: [next], fullTranscript: true },
    undefined,
    ['next'],
  ],
  ['a stale tab continues what it shows', twoTurns, { messages: [u1, a1, next] }, { seq: 1 }, ['next']],
  [
    'a queued message follows the run before it',
    twoTurns,
    { messages: [u1, a1, next], enqueued: true },
    { seq: 2 },
    ['next'],
  ],
  [
    'history that a client made up is ignored',
    twoTurns,
    { messages: [user('x'), reply('y'), next] },
    { seq: 2 },
    ['next'],
  ],
  ['a stored message regenerates', twoTurns, { messages: [u1, a1, u2] }, { seq: 2, cut: 1 }, []],
  ['other text under a stored id edits', twoTurns, { messages: [u1, a1, user('u2', 'new')] }, { seq: 1 }, ['u2']],
  [
    'an edit wins over an answer beside it',
    waiting,
    { messages: [user('u1', 'new')], resume: [yes('may-c')] },
    undefined,
    ['u1'],
  ],
  ['a regeneration keeps an approved call', paid, { messages: [u1] }, { seq: 2, cut: 1 }, []],
  ['it does so from a replaced version too', replacedAndPaid, { messages: [u1, call('c')] }, { seq: 3, cut: 1 }, []],
  [
    'a message behind a replaced approval follows the one that ran',
    replacedAndPaid,
    { messages: [u1, call('c'), next] },
    { seq: 3 },
    ['next'],
  ],
  ['a repeated approval finishes a failed turn', paidThenFailed, { resume: [yes('may-c')] }, { seq: 2 }, []],
  [
    'an awaited result continues its call',
    awaiting,
    { messages: [u1, call('f'), result('f')] },
    { seq: 1 },
    ['result-f'],
  ],
])('placement: %s', (_, tree, request, parent, added) => {
  const planned = plan(tree, request) as RunPlan;
  expect([planned.parent, planned.newMessages.map(({ id }) => id)]).toEqual([parent, added]);
});

test.each<[string, ThreadTree, Request, { changed: string[]; resumed: number; waits: boolean }]>([
  ['an approval is acted on', waiting, { resume: [yes('may-c')] }, { changed: ['approved'], resumed: 1, waits: false }],
  [
    'a denial is too',
    waiting,
    { resume: [{ ...yes('may-c'), payload: { approved: false } }] },
    { changed: ['denied'], resumed: 1, waits: false },
  ],
  [
    'one of two runs while the other waits',
    waitingForTwo,
    { resume: [yes('may-d')] },
    { changed: ['approved'], resumed: 1, waits: true },
  ],
  ['a message is held behind an open one', waiting, { messages: [next] }, { changed: [], resumed: 0, waits: true }],
  [
    'an expired one ignores its answer',
    overdue,
    { resume: [yes('may-c')] },
    { changed: ['expired'], resumed: 1, waits: false },
  ],
  ['a regeneration supersedes it', waiting, { messages: [u1] }, { changed: ['superseded'], resumed: 0, waits: false }],
  [
    'a new root supersedes it',
    waiting,
    { messages: [next], fullTranscript: true },
    { changed: ['superseded'], resumed: 0, waits: false },
  ],
  [
    'a spent one is not acted on again',
    paidThenFailed,
    { resume: [yes('may-c')] },
    { changed: [], resumed: 0, waits: false },
  ],
])('interrupts: %s', (_, tree, request, expected) => {
  const { interrupts, waits } = plan(tree, request) as RunPlan;
  expect({
    changed: interrupts.changed.map(({ status }) => status),
    resumed: interrupts.resumed.length,
    waits,
  }).toEqual(expected);
});

test.each<[string, ThreadTree, Request]>([
  ['a frontend call, when the user moves on', awaiting, { messages: [next] }],
  ['a replaced approval, when a stale tab goes on from it', replaced, { messages: [u1, call('c'), next] }],
  [
    'an approval that another agent cancels',
    waiting,
    { agent: 'other', resume: [{ interruptId: 'may-c', status: 'cancelled' }] },
  ],
])('the server closes %s', (_, tree, request) => {
  expect((plan(tree, request) as RunPlan).syntheticResults).toMatchObject([{ metadata: { callStatus: 'not_run' } }]);
});

test.each<[string, ThreadTree, Request, string, number]>([
  ['the same request', twoTurns, { runId: 'run-1', requestDigest: 'digest-1' }, 'events', 1],
  ['the same approval', paid, { resume: [yes('may-c')] }, 'snapshots', 2],
  ['an approval of a turn that the thread has left', failedThenMovedOn, { resume: [yes('may-c')] }, 'snapshots', 3],
  ['a second answer to a frontend call', answered, { messages: [u1, call('f'), result('f', 'other')] }, 'snapshots', 2],
])('a repeat stores nothing: %s', (_, tree, request, kind, seq) => {
  expect(plan(tree, request)).toMatchObject({ kind, run: { seq } });
});

test.each<[string, ThreadTree, Request]>([
  ['unknown_interrupt', waiting, { resume: [yes('other')] }],
  ['invalid_answer', waiting, { agent: 'other', resume: [yes('may-c')] }],
  ['answer_too_late', replacedAndPaid, { resume: [yes('may-c')] }],
  ['answer_too_late', abandoned, { messages: [u1, call('f'), result('f')] }],
  ['invalid_input', twoTurns, { messages: [reply('made up')] }],
])('refusal: %s', (code, tree, request) => {
  expect(() => plan(tree, request)).toThrow(expect.objectContaining({ code }));
});
