import { AguiService } from 'nestjs-agui';
import type { TestApp } from '../support/app.js';
import { frames, until } from '../support/sse.js';
import { alice } from './tab.js';

type Reader = Pick<TestApp, 'json' | 'fetch' | 'nest'>;

/** Everything that the routes and the service say about the stored data, by a name for each answer. */
export async function readAll(app: Reader): Promise<Record<string, any>> {
  for (const threadId of ['lost', 'killed']) {
    await until(async () => !(await app.json(`/threads/${threadId}`, { user: alice })).activeRunId);
  }
  const agui = app.nest.get(AguiService);
  const answers: Record<string, any> = {};
  for (const user of [alice, 'bob']) {
    const list = await app.json('/threads?archived=all&limit=100', { user });
    answers[`list ${user}`] = list;
    for (const { threadId } of list.threads) {
      for (const [kind, answer] of Object.entries(await readThread(app, user, threadId))) {
        answers[`${kind} ${user} ${threadId}`] = answer;
      }
    }
  }
  for (const subject of [{ tenant: 'acme' }, { userId: 'bob' }]) {
    for await (const thread of agui.export(subject)) answers[`export ${thread.userId} ${thread.threadId}`] = thread;
  }
  answers['usage in total'] = await agui.usage();
  answers['usage by day'] = await agui.usage({ groupBy: ['tenant', 'userId', 'agent'], period: 'day' });
  return JSON.parse(JSON.stringify(answers));
}

async function readThread(app: Reader, user: string, threadId: string) {
  const path = `/threads/${threadId}`;
  const thread = await app.json(path, { user });
  const { runs } = await app.json(`${path}/runs`, { user });
  const branches = [];
  const replays = [];
  for (const { runId } of runs) {
    if (runs.length > 1) branches.push(await app.json(path, { user, query: { runId } }));
    // The journal is the same for every adapter, so the agent without one stands for all.
    if (thread.agent === 'bare') replays.push(await frames(await app.fetch(`${path}/runs/${runId}/events`, { user })));
  }
  const attachments = [];
  for (const { id, content } of thread.messages) {
    for (const [index, part] of Array.isArray(content) ? content.entries() : []) {
      if (part.type === 'text') continue;
      const response = await app.fetch(`${path}/attachments/${id}/${index}`, { user });
      const base64 = Buffer.from(await response.arrayBuffer()).toString('base64');
      attachments.push({ status: response.status, type: response.headers.get('content-type'), base64 });
    }
  }
  return { thread, runs, branches, replays, attachments };
}
