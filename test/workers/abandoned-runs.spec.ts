import { jest } from '@jest/globals';
import type { AguiRun } from 'nestjs-agui';
import { PostgresJournalStore } from 'nestjs-agui/store';
import { StoreUnavailableError } from '../../src/sessions/errors.js';
import { scriptedAgent } from '../support/scripted-agent.js';
import { frames } from '../support/sse.js';
import { alice, crash, gate, hang, outline, startWorkers, type WorkersApp } from './support.js';

const { append, read } = PostgresJournalStore.prototype;
const agent = scriptedAgent({ durable: true });
let app: WorkersApp;
beforeAll(async () => (app = await startWorkers({ providers: [agent.provider], workers: { maxAttempts: 2 } })));
afterAll(() => app.close());
afterEach(() => jest.restoreAllMocks());

/** Each attempt stores some text and dies. `beforeDeath` is called in between, and `cut` can shorten what is stored. */
async function dieTwice({ beforeDeath = (_: AguiRun) => {}, cut = (events: string[]) => events }) {
  let [stored, cursor] = [gate(), 0];
  jest.spyOn(PostgresJournalStore.prototype, 'append').mockImplementation(async function (this: any, lease, chunk) {
    const events = cut(chunk.events);
    cursor = chunk.lastEvent - chunk.events.length + events.length;
    const held = await append.call(this, lease, { follows: chunk.follows, lastEvent: cursor, events });
    const isCut = events.length < chunk.events.length;
    if (isCut || events.some((json) => json.includes('"delta"'))) stored.open();
    return held && !isCut;
  });
  agent.script = async function* (run) {
    yield `Attempt ${run.attempt}`;
    await stored.opened;
    stored = gate();
    beforeDeath(run);
    crash(run.threadId);
    await hang(run.signal);
  };
  const { threadId, runId } = await app.workers.start(alice, 'agent', 'go');
  expect(await app.settled(threadId)).toMatchObject([{ error: { code: 'run_lost' }, attempts: 2 }]);
  const headers = { 'last-event-id': String(cursor) };
  const rest = await frames(await app.fetch(`/threads/${threadId}/runs/${runId}/events`, { headers }));
  const { messages } = await app.agui.getThread(alice, threadId);
  return { said: outline(messages), ending: rest.map(({ event }) => event.type) };
}

/** Once the last attempt dies, whoever takes the run over meets these errors as it reads the journal. */
const failRecovery = (errors: Error[]) => (run: AguiRun) => {
  if (run.attempt < 2) return;
  jest.spyOn(PostgresJournalStore.prototype, 'read').mockImplementation(function (this: any, ...args) {
    return 'token' in args[0] && errors.length ? Promise.reject(errors.pop()) : read.apply(this, args);
  });
};

const AFRESH = ['RUN_STARTED', 'MESSAGES_SNAPSHOT', 'STATE_SNAPSHOT', 'RUN_ERROR'];

it('gives a reader snapshots if the last attempt took text back, and did not store its own snapshot', async () => {
  const cut = (events: string[]) => {
    const at = events.findIndex((json) => json.includes('MESSAGES_SNAPSHOT'));
    return at === -1 ? events : events.slice(0, at);
  };
  expect(await dieTwice({ cut })).toEqual({ said: ['go'], ending: AFRESH });
});

it('gives a reader snapshots if the output cannot be recovered', async () => {
  const beforeDeath = failRecovery([new Error('The journal is damaged.')]);
  expect(await dieTwice({ beforeDeath })).toEqual({ said: ['go'], ending: AFRESH });
});

it('keeps the output of a small run through outages, though its ids are large', async () => {
  const outage = new StoreUnavailableError(new Error('away'));
  const beforeDeath = failRecovery([outage, outage]);
  expect(await dieTwice({ beforeDeath })).toEqual({ said: ['go', 'Attempt 2'], ending: ['CUSTOM', 'RUN_ERROR'] });
});
