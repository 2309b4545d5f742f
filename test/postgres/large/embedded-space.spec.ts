import { randomBytes } from 'node:crypto';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { startApp } from '../../support/app.js';
import { freshDatabase } from '../../support/database.js';
import { scriptedAgent } from '../../support/scripted-agent.js';

const MB = 2 ** 20;

function megabytesIn(folder: string) {
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' });
  return (
    files.reduce((sum, name) => sum + (statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0), 0) / MB
  );
}

test('the embedded database reuses the space of 80 deleted replies of 1 MB', async () => {
  const agent = scriptedAgent();
  agent.script = () => randomBytes(0.75 * MB).toString('base64');
  const database = freshDatabase({ embedded: true });
  const app = await startApp({ database, providers: [agent.provider] });
  try {
    const before = megabytesIn(database.embedded!);
    for (let reply = 0; reply < 80; reply++) {
      await (await app.post('agent', { threadId: 't' })).arrayBuffer();
      expect((await app.fetch('/threads/t', { method: 'DELETE' })).status).toBe(204);
    }
    // Without reuse, each reply would leave 2 MB: one in its journal, and one in its blob.
    expect(megabytesIn(database.embedded!) - before).toBeLessThan(50);
  } finally {
    await app.close();
  }
}, 180_000);
