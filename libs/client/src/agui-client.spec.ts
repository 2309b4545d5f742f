import { AguiClient, AguiHttpError } from 'nestjs-agui/client';
import { startApp, type TestApp } from '../../../test/support/app.js';
import { chatProviders } from '../../../test/support/chat-agents.js';

describe('AguiClient', () => {
  let app: TestApp;
  beforeAll(async () => {
    app = await startApp({ providers: chatProviders });
  });
  afterAll(() => app.close());

  const clientOf = (user: string) =>
    new AguiClient({ url: `${app.url}/`, headers: { authorization: `Bearer ${user}` } });
  const say = (user: string, threadId: string, content: unknown) =>
    app.run('echo', { threadId, runId: 'r1', messages: [{ id: 'm1', role: 'user', content }] }, { user });

  it('lists agents and reads their capabilities', async () => {
    expect((await clientOf('a').agents()).toSorted()).toEqual(['caller', 'echo', 'slow']);
    expect(await clientOf('a').capabilities('echo')).toMatchObject({ transport: { streaming: true } });
  });

  it('reads, changes and deletes a thread whose id needs escaping', async () => {
    const client = clientOf('b');
    const threadId = 'orders/7?x=1#top é';
    await say('b', threadId, 'hello');

    expect((await client.getThread(threadId, { limit: 1 })).messages).toMatchObject([{ content: 'Turn 1: hello' }]);
    expect(await client.listRuns(threadId)).toMatchObject([{ runId: 'r1', status: 'completed' }]);
    expect(await client.stop(threadId, 'r1')).toBe(false);
    expect(await client.updateThread(threadId, { title: 'Kept', archived: true })).toMatchObject({ title: 'Kept' });
    expect((await client.listThreads()).threads).toEqual([]);
    expect((await client.listThreads({ archived: true })).threads).toMatchObject([{ threadId }]);

    await client.deleteThread(threadId);
    await expect(client.getThread(threadId)).rejects.toMatchObject({ status: 404, code: 'thread_not_found' });
  });

  it('pages through threads', async () => {
    for (const threadId of ['t1', 't2', 't3']) await say('c', threadId, 'hello');
    const first = await clientOf('c').listThreads({ limit: 2, cursor: undefined });
    const second = await clientOf('c').listThreads({ limit: 2, cursor: first.nextCursor });
    expect([...first.threads, ...second.threads].map(({ threadId }) => threadId)).toEqual(['t3', 't2', 't1']);
  });

  it('reads an attachment', async () => {
    const source = { type: 'data', mimeType: 'application/pdf', value: btoa('%PDF-1.7') };
    await say('d', 't', [
      { type: 'text', text: 'see' },
      { type: 'document', source },
    ]);
    expect(await (await clientOf('d').attachment('t', 'm1', 1)).text()).toBe('%PDF-1.7');
  });

  it('rejects a refusal with its status and code', async () => {
    const refusal = await new AguiClient({ url: app.url }).agents().catch((error: unknown) => error);
    expect(refusal).toBeInstanceOf(AguiHttpError);
    expect(refusal).toMatchObject({ status: 401, code: 'unauthorized' });
  });

  it.each(['', '.', '..'])('refuses the id "%s", which would address another route', async (threadId) => {
    await expect(clientOf('a').deleteThread(threadId)).rejects.toThrow('cannot be used as an id');
  });

  it("names the url option when a frontend's own page answers", async () => {
    const fetch = async () => new Response('<!doctype html>', { headers: { 'content-type': 'text/html' } });
    await expect(new AguiClient({ url: '/agui', fetch }).agents()).rejects.toThrow(/text\/html.*url option/);
  });
});
