// Checks that `nest build` leaves the built package whole, and that `nest start` serves the demo.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';

const NEST = 'node_modules/@nestjs/cli/bin/nest.js';
const filesOf = (target) => (typeof target === 'string' ? [target] : Object.values(target).flatMap(filesOf));

async function originOf(demo) {
  let output = '';
  for await (const chunk of demo.stdout.iterator({ destroyOnReturn: false })) {
    output += chunk;
    const origin = /(http:\S+)\/agui-playground/.exec(output)?.[1];
    if (origin) return origin;
  }
  throw new Error(`nest start ended without serving the demo:\n${output}`);
}

execFileSync(process.execPath, [NEST, 'build'], { stdio: 'inherit' });
const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
for (const file of filesOf([manifest.main, manifest.exports])) assert.ok(existsSync(file), `${file} is missing.`);

const demo = spawn(process.execPath, [NEST, 'start'], {
  env: { ...process.env, PORT: '0', OPENAI_API_KEY: '' },
  stdio: ['ignore', 'pipe', 'inherit'],
  timeout: 300_000,
});
const exited = once(demo, 'exit');
try {
  const origin = await originOf(demo);
  const run = await fetch(`${origin}/agui/support`, {
    method: 'POST',
    headers: { authorization: 'Bearer alice', 'content-type': 'application/json' },
    body: JSON.stringify({
      threadId: crypto.randomUUID(),
      runId: 'run-1',
      messages: [{ id: 'm1', role: 'user', content: 'Where is order 1001?' }],
    }),
  });
  assert.match(await run.text(), /TOOL_CALL_RESULT[^]*RUN_FINISHED/);
  assert.equal((await fetch(`${origin}/agui-playground`)).status, 200);
} finally {
  demo.kill();
  await exited;
}
