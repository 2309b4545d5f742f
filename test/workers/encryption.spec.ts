import { Injectable } from '@nestjs/common';
import { AguiTool } from 'nestjs-agui';
import { Database } from 'nestjs-agui/store';
import { encryptionWith, reencrypt } from '../encryption/keys.js';
import { dump, keysIn } from '../encryption/support.js';
import { sqlOf } from '../store/support.js';
import { freshDatabase } from '../support/database.js';
import { scriptedAgent } from '../support/scripted-agent.js';
import { alice, gate, hang, outline, startWorkers } from './support.js';

@Injectable()
class Tools {
  @AguiTool({ description: 'Pays' })
  pay() {
    return 'swordfish paid';
  }
}

test('queued runs, schedules and checkpoints are encrypted, and go on under a new key', async () => {
  const database = freshDatabase();
  const agent = scriptedAgent({ durable: true, tools: [Tools] });
  const start = (keys: [string, ...string[]], work = true) =>
    startWorkers({
      database,
      workers: { work },
      providers: [agent.provider, Tools],
      options: { encryption: encryptionWith(...keys) },
    });
  const paid = gate();
  agent.script = async (run) => {
    if (run.text === 'swordfish next') return 'Next.';
    await run.callTool('pay', { to: 'swordfish' });
    if (run.attempt > 1) return (run.forwardedProps as any).note;
    paid.open();
    await hang(run.signal);
  };

  const before = await start(['old']);
  const messages = [{ id: 'm', role: 'user' as const, content: 'swordfish' }];
  const { threadId } = await before.workers.start(alice, 'agent', {
    messages,
    forwardedProps: { note: 'swordfish note' },
  });
  await paid.opened;
  await before.workers.start(alice, 'agent', 'swordfish next', { threadId });
  await before.workers.schedule(alice, 'agent', 'swordfish weekly', { cron: '0 7 1 7 *' });
  const dumped = await dump(sqlOf(before.nest.get(Database)));
  await before.close();
  expect(dumped).toMatch(/agui_queued_runs[^]*"checkpoint":"[^]*agui_schedules/);
  expect(dumped).not.toContain('swordfish');

  await (await start(['new', 'old'], false)).close();
  expect((await reencrypt(database, encryptionWith('new', 'old'))).exitCode).toBe(0);
  const after = await start(['new']);
  try {
    await after.settled(threadId);
    expect(outline((await after.agui.getThread(alice, threadId)).messages)).toEqual([
      'swordfish',
      'pay({"to":"swordfish"})',
      '= swordfish paid',
      'swordfish note',
      'swordfish next',
      'Next.',
    ]);
    expect(await after.workers.listSchedules(alice)).toMatchObject([{ text: 'swordfish weekly' }]);
    expect(keysIn(await dump(sqlOf(after.nest.get(Database))))).toEqual(['new']);
  } finally {
    await after.close();
  }
});
