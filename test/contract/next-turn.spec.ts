import fc from 'fast-check';
import { MockProvider, type ModelRequest } from 'nestjs-agui/testing';
import { until } from '../../libs/testing/src/contract/case.js';
import { Chat } from '../../libs/testing/src/contract/chat.js';
import { ContractTools, frontendTools, ToolLog } from '../../libs/testing/src/contract/tools.js';
import { startApp, type TestApp } from '../support/app.js';
import { everyAgent, serveAgent, type PlainAgent } from '../support/every-agent.js';
import { oddTurn, repliesOf, type OddTurn } from './fixtures/odd-turns.js';

const log = new ToolLog();
let provider: MockProvider;
let app: TestApp;

beforeAll(async () => {
  provider = await MockProvider.start(() => '');
  const agents = everyAgent.map((each) => serveAgent(each, provider, [ContractTools]));
  app = await startApp({
    providers: [...agents, ContractTools, { provide: ToolLog, useValue: log }],
    options: { clientTools: { enabled: true } },
  });
}, 120_000);
afterAll(async () => {
  await app.close();
  await provider.close();
});

/** Plays one turn, with the runs that answer its pauses. */
async function play(chat: Chat, { name, format }: PlainAgent, turn: OddTurn) {
  const replies = repliesOf(turn, format);
  const before = provider.requests.length;
  let hangs = false;
  provider.script = () => {
    const reply = replies.shift() ?? { text: 'Once more.' };
    hangs = reply.end === 'hang';
    return reply;
  };
  const finish = async (running: Promise<Chat['latest']>) => {
    let ended = false;
    const ending = running.finally(() => (ended = true));
    await until(() => ended || hangs || log.executions.some((each) => each.includes(':slow')), 'the run ends or hangs');
    // Long enough for the frames to arrive as a rule. A stop that comes before them is a case too.
    if (!ended) await new Promise((resolve) => setTimeout(resolve, 20));
    const { threadId, headers } = chat.client;
    if (!ended) await fetch(`${app.url}/threads/${threadId}/runs/${chat.runId}/stop`, { method: 'POST', headers });
    await ending;
    hangs = false;
    log.executions = [];
    log.release();
  };

  // An approval that the last turn left open is settled by the request that brings the new message.
  const approves = chat.agent === name && turn.answer === 'approve';
  const resume = chat.client.pendingInterrupts.map(({ id: interruptId }) =>
    approves
      ? { interruptId, status: 'resolved' as const, payload: { approved: true } }
      : { interruptId, status: 'cancelled' as const },
  );
  chat.agent = name;
  await finish(chat.say('Go on', { resume }));
  while (turn.answer !== 'ignore') {
    const { outcome } = chat.latest.events.at(-1) as any;
    const open = chat.latest.calls.filter((call) => call.name === 'locate');
    const interrupts = outcome?.interrupts ?? [];
    if (!interrupts.length && !outcome?.pendingToolCallIds?.length) break;
    for (const { id } of open) chat.addResult(id, turn.answer === 'approve' ? 'Ghent' : '');
    await finish(chat.answer(interrupts, ...interrupts.map(() => ({ approved: turn.answer === 'approve' }))));
  }
  // Within its run, a framework may send a broken call back to the provider.
  const judged = provider.requests.slice(before, turn.ending === 'malformed_call' ? before + 1 : undefined);
  expect(judged.flatMap(({ refusal }) => refusal ?? [])).toEqual([]);
  expect(judged.flatMap(misplacedResults)).toEqual([]);
  // A framework can fail on a history before it sends it.
  expect(judged.length).toBeGreaterThan(0);
}

/** Each call has a key of its own, which its result repeats. */
function misplacedResults({ messages }: ModelRequest): string[] {
  const argumentsOf = new Map<string, string>();
  return messages.flatMap((message) => {
    if (message.role === 'assistant') for (const call of message.calls) argumentsOf.set(call.id, call.arguments);
    if (message.role !== 'tool') return [];
    const key = /result for (\w+)/.exec(message.text)?.[1];
    return key && !argumentsOf.get(message.callId)?.includes(`"${key}"`) ? message.text : [];
  });
}

const plainTurn: OddTurn = { steps: [], content: ['text'], ending: 'complete', answer: 'ignore', ids: 'unique' };

/** White space beside a call, an open call whose id was answered before, and calls that are only plain messages. */
const knownTraps: Partial<OddTurn>[] = [
  { steps: [['refund']], content: ['blank'], answer: 'deny' },
  { steps: [['stock'], ['locate']], ids: 'counted' },
  { steps: [['stock', 'stock']], ids: 'named', ending: 'rate_limit' },
];

const { AGUI_SEED: seed = '14', AGUI_RUNS: runs = '3' } = process.env;

test.each(everyAgent)(
  'whatever happens in a thread of $name, the provider accepts the next turn',
  (main) => {
    const agent = fc.oneof(
      { arbitrary: fc.constant(main), weight: 3 },
      { arbitrary: fc.constantFrom(...everyAgent), weight: 1 },
    );
    const thread = fc.array(fc.tuple(agent, oddTurn), { minLength: 1, maxLength: 6, size: 'max' });
    const accepts = fc.asyncProperty(thread, async (turns) => {
      provider.requests.length = 0;
      const chat = new Chat(() => app.url, main.name, 'alice', { tools: frontendTools });
      for (const [speaker, turn] of turns) await play(chat, speaker, turn);
      await play(chat, main, plainTurn);
      chat.latest.finished();
      expect(chat.latest.text).toBe('The answer.');
    });
    const examples: [[PlainAgent, OddTurn][]][] = [[knownTraps.map((turn) => [main, { ...plainTurn, ...turn }])]];
    return fc.assert(accepts, {
      seed: Number(seed) + everyAgent.indexOf(main),
      numRuns: Number(runs),
      unbiased: true,
      examples,
    });
  },
  600_000,
);
