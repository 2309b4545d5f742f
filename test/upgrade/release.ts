import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { startUpgradeApp } from './app.js';
import { converse } from './conversations.js';
import { readAll } from './read-all.js';

// What generate.js runs on the release: `write FOLDER`, and then `read FOLDER FILE`.

const [command, embedded, file] = process.argv.slice(2);
const app = await startUpgradeApp({ embedded });
if (command === 'write') {
  await converse(app);
  assert.deepEqual(
    app.provider.requests.flatMap(({ refusal }) => refusal ?? []),
    [],
  );
  process.kill(process.pid, 'SIGKILL');
} else {
  const lines = Object.entries(await readAll(app)).map((entry) => `${JSON.stringify(entry)}\n`);
  writeFileSync(file, lines.join(''));
  await app.close();
}
