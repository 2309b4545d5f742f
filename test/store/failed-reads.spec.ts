import { setImmediate } from 'node:timers/promises';
import { jest } from '@jest/globals';
import { SessionRepository, StoreTimeoutError } from 'nestjs-agui/store';
import { MemoryBudget } from '../../src/memory/memory-budget.js';
import { startApp, userMessage } from '../support/app.js';
import { gate, scriptedAgent } from '../support/scripted-agent.js';

const MB = 2 ** 20;

test('a thread read that fails while its runs are being read leaves nothing in the memory budget', async () => {
  const agent = scriptedAgent();
  agent.script = () => 'ok';
  const app = await startApp({ providers: [agent.provider], options: { limits: { inFlightBytes: MB } } });
  try {
    await app.run('agent', { threadId: 't', messages: [userMessage('Hi')] });
    const { runs } = app.nest.get(SessionRepository);
    const reserved = gate();
    jest.spyOn(runs, 'stretches').mockRejectedValueOnce(new StoreTimeoutError());
    jest.spyOn(runs, 'branch').mockImplementationOnce(async (_thread, _from, _messages, reserve) => {
      await setImmediate();
      await reserve!(2 * MB).finally(() => reserved.open());
      return [];
    });
    expect((await app.fetch('/threads/t')).status).toBe(503);
    await reserved.opened;
    expect(app.nest.get(MemoryBudget).open({ tenant: '', userId: 'alice' }).isOverdrawn).toBe(false);
  } finally {
    await app.close();
  }
});
