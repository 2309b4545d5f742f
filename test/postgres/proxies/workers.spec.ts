import { freshDatabase } from '../../support/database.js';
import { scriptedAgent } from '../../support/scripted-agent.js';
import { alice, crash, hang, outline, startWorkers } from '../../workers/support.js';
import { onLoopback } from '../support/tcp-proxy.js';
import { startPgBouncer } from './servers.js';

test.each([true, false])(
  'behind PgBouncer with database.pooler %s, a worker takes and continues the runs of another replica',
  async (pooler) => {
    const direct = freshDatabase();
    const pgBouncer = await startPgBouncer(direct.url!);
    const database = { ...direct, url: onLoopback(direct.url!, pgBouncer.port), pooler };
    const agent = scriptedAgent({ durable: true });
    agent.script = (run) =>
      run.attempt === 1 && run.text === '1' ? (crash(run.threadId), hang(run.signal)) : `re: ${run.text}`;
    const providers = [agent.provider];
    const apps = await Promise.all(
      [false, true].map((work) => startWorkers({ database, providers, workers: { work } })),
    );
    try {
      const [front] = apps;
      for (const text of ['0', '1', '2']) await front.workers.start(alice, 'agent', text, { threadId: 'line' });
      expect((await front.settled('line')).map(({ attempts }) => attempts)).toEqual([1, 2, 1]);
      expect(outline((await front.json('/threads/line')).messages)).toEqual(['0', 're: 0', '1', 're: 1', '2', 're: 2']);
    } finally {
      await Promise.all(apps.map((app) => app.close()));
      await pgBouncer.stop();
    }
  },
);
