import { randomUUID } from 'node:crypto';
import { MockProvider } from 'nestjs-agui/testing';
import { frames, framesOf, take, textOf, until, type Frame } from '../support/sse.js';
import { answer } from './fixture/script.js';
import { Cluster } from './support/cluster.js';
import type { Replica } from './support/replica.js';
import { countTo, idsOf, outcomeOf, Turn } from './support/turn.js';

const cluster = new Cluster();
let provider: MockProvider;
let a: Replica;
let b: Replica;

beforeAll(async () => {
  provider = await MockProvider.start(({ text }) => (text === 'Go on' ? 'Done.' : { text: 'So far', end: 'hang' }));
  [a, b] = await Promise.all([
    cluster.start({}, { providerUrl: provider.url }),
    cluster.start({}, { providerUrl: provider.url }),
  ]);
});

afterAll(() => provider.close());

describe('a client that is cut off', () => {
  const WORDS = 12;
  const EVENTS = WORDS + 4;

  it('gets exactly the rest through the other replica, whichever event was its last', async () => {
    const cutAfter = async (count: number) => {
      const turn = new Turn({ words: WORDS, pauseMs: 60 });
      const stream = framesOf(await turn.post(a));
      let left = count;
      const head = await take(stream, () => --left === 0);
      await stream.return(undefined);
      const whole = [...head, ...(await turn.replay(b, head.at(-1)!.id))];

      expect(idsOf(whole)).toEqual(countTo(EVENTS));
      expect(textOf(whole)).toBe(answer(WORDS));
      expect(whole).toEqual(await turn.replay(a));
    };
    await Promise.all(countTo(EVENTS - 1).map(cutAfter));
  });

  it('gets the closing event even when its cursor is past it', async () => {
    const turn = new Turn();
    const closing = (await turn.complete(a)).at(-1)!;
    expect(await turn.replay(b, closing.id! + 10)).toEqual([closing]);
  });

  it('joins the live run when it repeats its request on the other replica', async () => {
    const gate = randomUUID();
    const turn = new Turn({ gate });
    const streams = [await turn.begin(a), await turn.begin(b)];
    cluster.ledger.open(gate);

    expect(await streams[1].all()).toEqual(await streams[0].all());
    expect(cluster.ledger.read({ what: 'began', runId: turn.runId })).toHaveLength(1);
  });
});

describe('a stop sent to the other replica', () => {
  async function stopModel() {
    const turn = new Turn({}, { agent: 'model' });
    const stream = await turn.begin(a);
    const request = provider.requests.at(-1)!;
    expect(request.aborted).toBe(false);
    expect(await turn.stop(b)).toEqual({ stopped: true });
    return { turn, request, stream: await stream.all() };
  }

  it("ends the model's request, which would hang for ever", async () => {
    const { turn, request } = await stopModel();
    expect(await until(() => request.aborted)).toBe(true);
    expect((await turn.thread(b)).turns).toMatchObject([{ status: 'cancelled', cancelReason: 'stop' }]);
  });

  it('leaves the partial text for the next turn', async () => {
    const { turn, stream } = await stopModel();
    expect(outcomeOf(stream)).toBe('cancelled');

    expect(textOf(await turn.next({}, { text: 'Go on' }).complete(b))).toBe('Done.');
    expect(provider.requests.at(-1)!.messages.map(({ text }) => text)).toEqual([turn.text, 'So far', 'Go on']);
    expect(await turn.stop(b)).toEqual({ stopped: false });
  });
});

describe('fifty simultaneous posts to one thread', () => {
  async function postAll(agent: string, script: object) {
    const threadId = randomUUID();
    const outcomes = await Promise.all(
      countTo(50).map(async (index) => {
        const response = await new Turn(script, { threadId, agent }).post(index % 2 ? a : b);
        if (response.ok) return frames(response);
        return ((await response.json()) as { code: string }).code;
      }),
    );
    const streams = outcomes.filter((outcome): outcome is Frame[] => Array.isArray(outcome));
    const steps = cluster.ledger.read({ threadId });
    const began = steps.filter(({ what }) => what === 'began');
    const inTurn = began.flatMap(({ runId }) => [`began ${runId}`, `ended ${runId}`]);

    expect(steps.map(({ what, runId }) => `${what} ${runId}`)).toEqual(inTurn);
    expect(await cluster.rows('runs', threadId)).toHaveLength(streams.length);
    return { began, outcomes: outcomes.map((outcome) => (Array.isArray(outcome) ? outcomeOf(outcome) : outcome)) };
  }

  it('never run two at once under reject, which refuses those that wait too long', async () => {
    const { outcomes } = await postAll('reject', { pauseMs: 75 });
    expect(new Set(outcomes)).toEqual(new Set(['success', 'thread_busy']));
  });

  it('never run two at once under enqueue, where each continues from all before it', async () => {
    const { outcomes, began } = await postAll('enqueue', { pauseMs: 2 });
    expect(outcomes).toEqual(Array(50).fill('success'));
    expect(began.map(({ saw }) => saw!.length)).toEqual(countTo(50).map((turn) => 2 * turn - 1));
  });

  it('never run two at once under supersede, where the last one finishes', async () => {
    const { outcomes } = await postAll('supersede', { pauseMs: 250 });
    expect(new Set(outcomes)).toEqual(new Set(['success', 'cancelled']));
  });
});
