import { randomUUID } from 'node:crypto';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PGlite } from '@electric-sql/pglite';

export default async function setUp() {
  Object.assign(process.env, {
    COPILOTKIT_TELEMETRY_DISABLED: 'true',
    DO_NOT_TRACK: '1',
    LANGSMITH_TRACING: 'false',
    MASTRA_OFFLINE: '1',
    MASTRA_TELEMETRY_DISABLED: '1',
  });
  const scratch = (process.env.AGUI_TEST_SCRATCH = await mkdtemp(join(tmpdir(), 'agui-test-')));
  process.env.AGUI_TEST_SCHEMAS = `agui_test_${randomUUID().slice(0, 8)}`;
  if (process.env.DATABASE_URL) return;
  console.log('\nUsing the embedded database. The suites in test/postgres need DATABASE_URL, and are left out.');
  // Creating an embedded database takes seconds, so each app starts from a copy of this one.
  await (await PGlite.create(join(scratch, 'template'))).close();
}
