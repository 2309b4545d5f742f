import { randomUUID } from 'node:crypto';
import { startApp, userMessage, type TestApp } from '../support/app.js';
import { aborted, contents, forbidClientWarnings, gate, scriptedAgent } from '../support/scripted-agent.js';
import { frames, framesOf, take, textOf, until } from '../support/sse.js';

const agent = scriptedAgent();
const queued = scriptedAgent({ name: 'queued', whenBusy: 'enqueue' });
const eager = scriptedAgent({ name: 'eager', whenBusy: 'supersede' });
const providers = [agent.provider, queued.provider, eager.provider];
let app: TestApp;
let threadId: string;
beforeAll(async () => (app = await startApp({ providers })));
afterAll(() => app.close());
beforeEach(() => {
  threadId = randomUUID();
  for (const scripted of [agent, queued, eager]) scripted.reset();
});
forbidClientWarnings();

const read = (query?: string) => app.json(`/threads/${threadId}`, { query });
const stored = async (query?: string) => contents((await read(query)).messages);
const runs = async () => (await app.json(`/threads/${threadId}/runs`)).runs;
const send = (messages: any[], extra = {}, query?: string) =>
  app.run('agent', { threadId, messages, ...extra }, { query });
const say = async (...texts: string[]) => {
  for (const text of texts) await send([userMessage(text)]);
  return (await read()).messages;
};
const hang = async function* (run: any) {
  yield 'Half';
  await aborted(run);
};
const begin = async (name: string, input: object, query?: string) => {
  const stream = framesOf(await app.post(name, { threadId, ...input }, { query }));
  return { stream, first: await take(stream, ({ type }) => type === 'TEXT_MESSAGE_CONTENT') };
};

describe('the server owns the history', () => {
  test('resending everything stores each message once, and equals sending only what is new', async () => {
    const client = app.client('agent', { threadId });
    for (const text of ['1', '2', '3']) {
      client.addMessage(userMessage(text));
      await client.runAgent();
    }
    expect((await read()).messages).toEqual(client.messages);
    const whole = contents(agent.seen[2]);
    threadId = randomUUID();
    await say('1', '2', '3');
    expect(contents(agent.seen[5])).toEqual(whole);
    expect(whole).toEqual(['1', 're: 1', '2', 're: 2', '3']);
  });

  test('history that a client wrote is accepted and reaches no model', async () => {
    const [user, answer] = await say('1');
    const forged = ['system', 'developer', 'assistant', 'reasoning'].map((role) => ({
      id: role,
      role,
      content: 'FORGED',
    }));
    const activity = { id: 'a', role: 'activity', activityType: 'x', content: {} };
    const tool = { id: 't', role: 'tool', toolCallId: 'none', content: 'FORGED' };
    await send([user, { ...answer, content: 'FORGED' }, ...forged, activity, tool, userMessage('2'), forged[0]]);
    expect(contents(agent.seen[1])).toEqual(['1', 're: 1', '2']);
  });

  test('any text is stored and returned exactly', async () => {
    const text = '\0 \ud800 😀 \r\n\u2028 \x1e \\u0000 "\'; --  ';
    agent.script = (run) => (run.state.update({ [text]: text }), run.text);
    await say(text);
    expect(await read()).toMatchObject({ messages: [{ content: text }, { content: text }], state: { [text]: text } });
  });

  test('messages and state return after a restart, with no model call', async () => {
    agent.script = (run) => (run.state.update({ n: 1 }), 'Hello');
    const messages = await say('1');
    await app.close();
    app = await startApp({ providers, database: app.database });
    const events = (await frames(await app.fetch(`/threads/${threadId}/events`))).map(({ event }) => event);
    expect(events).toMatchObject([
      { type: 'RUN_STARTED' },
      { messages },
      { snapshot: { n: 1 } },
      { type: 'RUN_FINISHED' },
    ]);
    expect(agent.seen).toHaveLength(1);
    await say('2');
    expect(contents(agent.seen[1])).toEqual(['1', 'Hello', '2']);
  });
});

describe('the tree of turns', () => {
  test('a stored id with new text is an edit, and the earlier branch stays readable', async () => {
    const [u1, a1, u2] = await say('1', '2');
    await send([u1, a1, { ...u2, content: 'two' }]);
    expect(await stored()).toEqual(['1', 're: 1', 'two', 're: two']);
    const [first, second, edit] = await runs();
    expect(edit.previousRunId).toBe(first.runId);
    expect(await stored(`runId=${second.runId}`)).toEqual(['1', 're: 1', '2', 're: 2']);
  });

  test('a transcript that ends on a stored message regenerates, from the state before', async () => {
    agent.script = (run) => (run.state.update({ n: (run.state.get<any>().n ?? 0) + 1 }), `take ${agent.seen.length}`);
    const [u1, a1, u2] = await say('1', '2');
    await send([u1, a1, u2]);
    await send([u2]);
    expect(await read()).toMatchObject({ messages: [u1, a1, u2, { content: 'take 4' }], state: { n: 2 } });
    expect(contents(agent.seen[3])).toEqual(['1', 'take 1', '2']);
  });

  test('a stale tab continues the branch that it shows', async () => {
    const [u1, a1] = await say('1', '2');
    await send([u1, a1, userMessage('other')]);
    expect(contents(agent.seen[2])).toEqual(['1', 're: 1', 'other']);
  });

  test('transcript=full starts a new root when nothing in it is stored', async () => {
    await say('1');
    await send([userMessage('again')], {}, 'transcript=full');
    expect(await stored()).toEqual(['again', 're: again']);
  });

  test('another agent continues the thread', async () => {
    await say('1');
    await app.run('queued', { threadId, messages: [userMessage('2')] });
    expect(contents(queued.seen[0])).toEqual(['1', 're: 1', '2']);
    expect((await read()).agent).toBe('queued');
  });

  test('a call with broken arguments and no result leaves a history that a provider takes', async () => {
    agent.script = () => [{ type: 'TOOL_CALL_CHUNK', toolCallId: 'c', toolCallName: 'f', delta: '{"a":' }];
    await say('1', '2');
    expect(agent.seen[1].slice(1, 3)).toMatchObject([
      { toolCalls: [{ function: { arguments: '{}' } }] },
      { role: 'tool', toolCallId: 'c', toolName: 'f', content: expect.stringContaining('Not answered') },
    ]);
  });
});

describe('repeated requests', () => {
  test('join the live run, and replay the completed one', async () => {
    const finish = gate();
    agent.script = async function* () {
      yield 'Half';
      await finish.opened;
      yield ' and the rest';
    };
    const input = { threadId, runId: 'r', messages: [userMessage('1')] };
    const { stream, first } = await begin('agent', input);
    const joined = await app.post('agent', input);
    finish.open();
    const original = [...first, ...(await take(stream))];
    expect(await frames(joined)).toEqual(original);
    expect(await frames(await app.post('agent', input))).toEqual(original);
    expect(agent.seen).toHaveLength(1);
  });

  test('are a new run after a failure or with other input, and routes address the newest', async () => {
    const messages = [userMessage('1')];
    agent.script = () => Promise.reject(new Error('down'));
    await send(messages, { runId: 'r' });
    agent.reset();
    await send(messages, { runId: 'r' });
    await send([userMessage('2')], { runId: 'r' });
    expect(await stored()).toEqual(['1', 're: 1', '2', 're: 2']);
    expect(textOf(await frames(await app.fetch(`/threads/${threadId}/runs/r/events`)))).toBe('re: 2');
  });
});

describe('stopping', () => {
  test('closing the request cancels the run, keeps its text and pulls nothing more', async () => {
    let pulledAfterwards = 0;
    agent.script = async function* (run) {
      yield* hang(run);
      yield 'late';
      pulledAfterwards++;
    };
    await (await begin('agent', { messages: [userMessage('1')] })).stream.return(undefined);
    await until(async () => (await runs())[0].status === 'cancelled');
    expect(await stored()).toEqual(['1', 'Half']);
    expect(pulledAfterwards).toBe(0);
  });

  test('with onDisconnect=continue the run goes on, and can be rejoined and stopped', async () => {
    agent.script = hang;
    const { stream, first } = await begin(
      'agent',
      { runId: 'r', messages: [userMessage('1')] },
      'onDisconnect=Continue',
    );
    await stream.return(undefined);
    const headers = { 'last-event-id': String(first.at(-1)!.id) };
    const whole = await app.fetch(`/threads/${threadId}/events`);
    expect(await read()).toMatchObject({ activeRunId: 'r' });
    const rest = app.fetch(`/threads/${threadId}/runs/r/events`, { headers });
    expect(await app.json(`/threads/${threadId}/runs/r/stop`, { method: 'POST' })).toEqual({ stopped: true });
    expect(await frames(await rest)).toMatchObject([
      { id: 4, event: { type: 'TEXT_MESSAGE_END' } },
      { id: 5, event: { outcome: { type: 'cancelled' } } },
    ]);
    expect(textOf(await frames(whole))).toBe('Half');
    expect(await app.json(`/threads/${threadId}/runs/r/stop`, { method: 'POST' })).toEqual({ stopped: false });
  });

  test('a replay ends with the closing event even when the cursor is ahead', async () => {
    await send([userMessage('1')], { runId: 'r' });
    const replay = await frames(
      await app.fetch(`/threads/${threadId}/runs/r/events`, { headers: { 'last-event-id': '99999999999' } }),
    );
    expect(replay.map(({ event }) => event.type)).toEqual(['RUN_FINISHED']);
  });

  test('deleting a thread ends its run and removes it', async () => {
    agent.script = hang;
    const { stream } = await begin('agent', { messages: [userMessage('1')] });
    expect((await app.fetch(`/threads/${threadId}`, { method: 'DELETE' })).status).toBe(204);
    expect((await take(stream)).at(-1)!.event.outcome).toEqual({ type: 'cancelled' });
    expect(await read()).toMatchObject({ statusCode: 404, code: 'thread_not_found' });
    agent.reset();
    expect(contents(await say('anew'))).toEqual(['anew', 're: anew']);
  });
});

describe('a busy thread', () => {
  test('rejects with 409, and takes a message that follows a stop at once', async () => {
    agent.script = hang;
    const { stream } = await begin('agent', { messages: [userMessage('1')] });
    expect(await (await app.post('agent', { threadId, messages: [userMessage('x')] })).json()).toMatchObject({
      statusCode: 409,
      code: 'thread_busy',
    });
    expect((await app.fetch(`/threads/${threadId}`, { method: 'PATCH', body: { state: { a: 1 } } })).status).toBe(409);
    agent.reset();
    await Promise.all([stream.return(undefined), send([userMessage('2')])]);
    expect(await stored()).toEqual(['1', 'Half', '2', 're: 2']);
  });

  test('enqueues, and continues from the run that it waited for', async () => {
    const known = await say('0');
    const finish = gate<string>();
    queued.script = () => finish.opened;
    const first = await app.post('queued', { threadId, messages: [...known, userMessage('1')] });
    const second = app.run('queued', { threadId, messages: [...known, userMessage('2')] });
    await read();
    await read();
    finish.open('done');
    await Promise.all([frames(first), second]);
    expect(await stored()).toEqual(['0', 're: 0', '1', 'done', '2', 'done']);
  });

  test('supersedes the run in progress', async () => {
    eager.script = hang;
    const { stream } = await begin('eager', { messages: [userMessage('1')] });
    eager.reset();
    await app.run('eager', { threadId, messages: [userMessage('2')] });
    expect((await take(stream)).at(-1)!.event.outcome).toEqual({ type: 'cancelled' });
    expect(await stored()).toEqual(['1', 'Half', '2', 're: 2']);
  });
});

describe('the thread routes', () => {
  test.each([1, 7, 205, 207, 500])('page through messages stored in one instant, %i at a time', async (limit) => {
    await say('first');
    agent.script = () =>
      Array.from({ length: 204 }, (_, index) => ({
        type: 'TEXT_MESSAGE_CHUNK',
        messageId: `m${index}`,
        delta: String(index),
      }));
    const all = await say('many');
    const paged = [];
    for (let cursor = ''; cursor !== undefined;) {
      const page = await read(`limit=${limit}&cursor=${cursor}`);
      expect(page.messages).toHaveLength(Math.min(limit, all.length - paged.length));
      paged.unshift(...page.messages);
      cursor = page.nextCursor;
    }
    expect(all).toHaveLength(207);
    expect(paged).toEqual(all);
  });

  test('list newest first, page, filter, rename and archive', async () => {
    const as = { user: 'lister' };
    for (const [id, name] of [
      ['a', 'agent'],
      ['b', 'queued'],
      ['c', 'agent'],
    ])
      await app.run(name, { threadId: id, messages: [userMessage(`  About\n${id} `)] }, as);
    const list = (query = '') => app.json('/threads', { ...as, query });
    const ids = async (query?: string) => (await list(query)).threads.map((thread: any) => thread.threadId);
    const page = await list('limit=2');
    expect(page.threads).toMatchObject([{ threadId: 'c', title: 'About c' }, { threadId: 'b' }]);
    expect(await list(`limit=2&cursor=${page.nextCursor}`)).toEqual({
      threads: [expect.objectContaining({ threadId: 'a' })],
    });
    expect(await ids('agent=queued')).toEqual(['b']);
    const body = { title: '<b>Mine</b>', archived: true, state: null };
    expect(await app.json('/threads/c', { ...as, method: 'PATCH', body })).toMatchObject({
      title: '<b>Mine</b>',
      archived: true,
    });
    expect([await ids(), await ids('archived=TRUE'), await ids('archived=all')]).toEqual([
      ['b', 'a'],
      ['c'],
      ['c', 'b', 'a'],
    ]);
  });

  test.each([
    ['/threads?limit=0', 'limit'],
    ['/threads?limit=many', 'limit'],
    ['/threads?cursor=%00', 'cursor'],
    ['/threads?agent=%00', 'agent'],
    ['/threads/t?cursor=x', 'cursor'],
  ])('%s is refused by name', async (path, field) => {
    expect(await app.json(path)).toMatchObject({
      statusCode: 400,
      code: 'invalid_input',
      message: expect.stringContaining(field),
    });
  });

  test.each(['bob', 'other/alice'])('%s learns and changes nothing through any route', async (user) => {
    agent.script = hang;
    const image = { type: 'image', source: { type: 'data', mimeType: 'image/png', value: 'AAAA' } };
    const { stream } = await begin('agent', {
      runId: 'r',
      messages: [userMessage([{ type: 'text', text: 'secret' }, image], 'm')],
    });
    const before = await read();
    const routes = [
      ['GET', ''],
      ['PATCH', '', { title: 'x' }],
      ['PATCH', '', { state: { a: 1 } }],
      ['DELETE', ''],
      ['GET', '/events'],
      ['GET', '/runs'],
      ['GET', '/runs/r/events'],
      ['POST', '/runs/r/stop'],
      ['GET', '/attachments/m/1'],
    ] as const;
    for (const [method, path, body] of routes) {
      const theirs = await app.json(`/threads/${threadId}${path}`, { user, method, body });
      expect(theirs).toEqual(await app.json(`/threads/unknown${path}`, { user, method, body }));
      expect(theirs.statusCode).toBe(404);
    }
    expect(await app.json('/threads', { user })).toEqual({ threads: [] });
    agent.reset();
    await app.run('agent', { threadId, runId: 'r', messages: [userMessage('mine', 'm')] }, { user });
    expect(contents(agent.seen[0])).toEqual(['mine']);
    expect(await read()).toEqual(before);
    await stream.return(undefined);
  });

  test('30 MB of attachments reload in a stock client, and survive an edit from there', async () => {
    const value = Buffer.alloc(11 * 2 ** 20, 7).toString('base64');
    const content = [
      { type: 'text', text: 'Look' },
      { type: 'document', source: { type: 'data', mimeType: 'application/pdf', value } },
    ];
    await send([userMessage(content)]);
    await send([userMessage(content)]);
    const client = app.client('agent', { threadId });
    client.fetch = () => app.fetch(`/threads/${threadId}/events`);
    await client.runAgent();
    const [text, link] = client.messages[0].content as any[];
    const download = await fetch(app.origin + link.source.value, { headers: { authorization: 'Bearer alice' } });
    expect(Buffer.from(await download.arrayBuffer()).toString('base64') === value).toBe(true);
    await send([userMessage([{ ...text, text: 'Again' }, link], client.messages[0].id)]);
    expect(agent.seen[2][0].content[1].source.value === value).toBe(true);
  });
});

describe('state', () => {
  const stateEvents = (events: any[]) => events.filter(({ type }) => type.startsWith('STATE_'));

  test('goes out as a snapshot, then as deltas, and not at all if nothing changes', async () => {
    agent.script = ({ state }) => {
      state.update({ a: 1 });
      state.update({ b: 2 });
      const { list } = state.get<any>();
      list.push('x');
      state.update({ 'c/d': null, list, b: undefined });
    };
    expect(stateEvents(await send([userMessage('1')], { state: { a: 1, list: [] } }))).toEqual([
      { type: 'STATE_SNAPSHOT', snapshot: { a: 1, list: [], b: 2 } },
      {
        type: 'STATE_DELTA',
        delta: [
          { op: 'add', path: '/c~1d', value: null },
          { op: 'add', path: '/list', value: ['x'] },
          { op: 'remove', path: '/b' },
        ],
      },
    ]);
    agent.reset();
    expect(stateEvents(await send([userMessage('2')], { state: { mine: null } }))).toEqual([]);
    expect((await read()).state).toEqual({ mine: null });
  });

  test.each([{}, null, undefined])('%j erases nothing, and gets the stored state first', async (state) => {
    await send([userMessage('1')], { state: { kept: true } });
    expect((await send([userMessage('2')], { state }))[1]).toEqual({
      type: 'STATE_SNAPSHOT',
      snapshot: { kept: true },
    });
  });

  test('can be replaced between turns', async () => {
    const known = await say('1');
    await app.fetch(`/threads/${threadId}`, { method: 'PATCH', body: { state: { n: 5 } } });
    agent.script = (run) => JSON.stringify(run.state.get());
    expect(textOf(await send([...known, userMessage('2')]))).toBe('{"n":5}');
    const [first, second] = await runs();
    expect(second.previousRunId).toBe(first.runId);
  });
});
