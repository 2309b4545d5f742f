import fc from 'fast-check';
import { Injectable } from '@nestjs/common';
import { PostgresRepository, PostgresRunStore } from 'nestjs-agui/store';
import { startApp, userMessage, type TestApp } from '../support/app.js';
import { approve, BankTools, teller } from '../support/bank.js';
import { conversation, pay } from '../support/conversation.js';
import { contents, scriptedAgent } from '../support/scripted-agent.js';

let loaded: number[] = [];
let loadsEverything = false;

class CountingRunStore extends PostgresRunStore {
  override async load(key, known, options) {
    const thread = await super.load(key, known, loadsEverything ? {} : options);
    loaded.push(thread?.runs.length ?? 0);
    return thread;
  }
}

@Injectable()
class CountingRepository extends PostgresRepository {
  override readonly runs = new CountingRunStore(this.database, this.codec, this.settings.timing.leaseMs);
}

const whole = scriptedAgent({ name: 'whole' });
const short = scriptedAgent({ name: 'short', history: { maxTurns: 2 }, tools: [BankTools] });
let app: TestApp;
beforeAll(async () => {
  const options = { repository: CountingRepository, limits: { cacheBytes: 1 } };
  app = await startApp({ providers: [whole.provider, short.provider], options });
});
afterAll(() => app.close());

test('a turn loads its own branch, and not the versions that were replaced', async () => {
  const chat = conversation(app, 'alice', 'whole');
  for (const version of 'abcdef') await chat.say(version, 'u');
  const { messages } = await chat.read();
  loaded = [];
  await chat.send({ messages: [...messages, userMessage('next')] });
  expect([loaded, contents(whole.seen.at(-1)!)]).toEqual([[1], ['f', 're: f', 'next']]);
});

test('under a budget it loads the runs behind the cut, also for a client that sends its whole transcript', async () => {
  const chat = conversation(app, 'alice', 'short');
  for (let turn = 0; turn < 30; turn++) await chat.say(`turn ${turn}`, `u${turn}`);
  const { messages } = await chat.read();
  loaded = [];
  await chat.send({ messages: [...messages, userMessage('next', 'v')] });
  await chat.say('next', 'v');
  expect(loaded).toEqual([2, 1]);
});

test('any series of requests has the same effect as when every run is loaded', async () => {
  const steps = fc.array(
    fc.tuple(fc.constantFrom('say', 'say', 'pay', 'approve', 'regenerate', 'edit', 'stale'), fc.nat()),
    { minLength: 8, maxLength: 16 },
  );
  const play = async (script: [string, number][], everything: boolean) => {
    loadsEverything = everything;
    short.reset();
    short.script = teller;
    const chat = conversation(app, 'alice', 'short');
    const [tabs, users, interrupts, outcomes]: any[][] = [[[]], [], [], []];
    for (const [index, [kind, pick]] of script.entries()) {
      const [tab, old, interrupt] = [tabs, users, interrupts].map((list) => list[pick % list.length]);
      const fresh = userMessage(kind === 'pay' ? pay(10 + index) : `text ${index}`, `u${index}`);
      const input = {
        approve: interrupt && { resume: [approve(interrupt)] },
        regenerate: old && { messages: [old] },
        edit: old && { messages: [{ ...fresh, id: `edit${index}` }].toSpliced(0, 0, ...tab.slice(0, 2)) },
        stale: { messages: [...tab, fresh] },
      }[kind] ?? { messages: [fresh] };
      const response = await chat.post(input);
      await response.text();
      const thread = await chat.read();
      tabs.push(thread.messages);
      users.push(thread.messages.findLast(({ role }) => role === 'user'));
      interrupts.push(...thread.interrupts);
      outcomes.push([response.status, contents(thread.messages), short.seen.map(contents).at(-1)]);
    }
    return outcomes;
  };
  const property = fc.asyncProperty(steps, async (script) =>
    expect(await play(script, false)).toEqual(await play(script, true)),
  );
  await fc.assert(property, {
    seed: Number(process.env.AGUI_SEED ?? 1),
    numRuns: Number(process.env.AGUI_RUNS ?? 10),
    endOnFailure: true,
  });
}, 300_000);
