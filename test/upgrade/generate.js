// Rewrites fixtures/ with release 0.1.0 itself: `node test/upgrade/generate.js`, in a clone that has its commit.
// It unpacks the release into a temporary folder, and there holds the conversations of conversations.ts on an embedded
// database, until the process is killed in the middle of two runs. rows.sql is that database, and answers.jsonl is what
// the release says about it after a restart.
//
// Run it only to add a case, and never to make a failing test pass: the frameworks come from today's node_modules, so
// a new run no longer has what their older versions stored.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { PGlite } from '@electric-sql/pglite';

const RELEASE = 'e4d89b3';
const here = fileURLToPath(new URL('.', import.meta.url));
const root = join(here, '../..');
const scratch = mkdtempSync(join(tmpdir(), 'agui-release-'));

async function buildRelease() {
  const source = join(scratch, 'source');
  execFileSync('git', ['archive', '--prefix=source/', '-o', join(scratch, 'source.tar'), RELEASE], { cwd: root });
  execFileSync('tar', ['xf', 'source.tar'], { cwd: scratch });
  symlinkSync(join(root, 'node_modules'), join(source, 'node_modules'));
  cpSync(here, join(source, 'test/upgrade'), { recursive: true });
  const { compileInto } = await import(pathToFileURL(join(source, 'test/postgres/support/compile.js')).href);
  const libs = readdirSync(join(source, 'libs')).map((name) => `libs/${name}/src`);
  const tests = ['support', 'contract/fixtures', 'remote/support', 'upgrade'].map((name) => `test/${name}`);
  return join(compileInto(join(scratch, 'built'), ...libs, ...tests), 'test/upgrade/release.js');
}

async function dump(folder) {
  const database = await PGlite.create(join(folder, 'data'));
  const literal = (value) => (value === null ? 'NULL' : `'${value.replaceAll("'", "''")}'`);
  const lines = [];
  for (const name of ['threads', 'runs', 'events', 'states', 'records', 'usage']) {
    const table = `agui_${name}`;
    const { fields } = await database.query(`SELECT * FROM ${table} LIMIT 0`);
    const columns = fields.map((field) => `${field.name}::text`).join();
    const { rows } = await database.query(`SELECT ${columns} FROM ${table} ORDER BY ${table}.${fields[0].name}, 2, 3`);
    for (const row of rows) lines.push(`INSERT INTO ${table} VALUES (${Object.values(row).map(literal).join(', ')});`);
    if (fields[0].name === 'id') lines.push(`SELECT setval('${table}_id_seq', max(id)) FROM ${table};`);
  }
  await database.close();
  return `${lines.join('\n')}\n`;
}

try {
  const program = await buildRelease();
  const env = { ...process.env, DO_NOT_TRACK: '1', LANGSMITH_TRACING: 'false', MASTRA_OFFLINE: '1' };
  const run = (...args) => spawnSync(process.execPath, [program, ...args], { stdio: 'inherit', env });
  const [written, restarted] = [join(scratch, 'written'), join(scratch, 'restarted')];
  assert.equal(run('write', written).signal, 'SIGKILL');
  cpSync(join(written, 'data'), join(restarted, 'data'), { recursive: true });
  writeFileSync(join(here, 'fixtures/rows.sql'), await dump(written));
  assert.equal(run('read', restarted, join(here, 'fixtures/answers.jsonl')).status, 0);
} finally {
  rmSync(scratch, { recursive: true });
}
