import { randomUUID } from 'node:crypto';
import { migrateCommand } from '../../src/cli/migrate-command.js';
import { freshDatabase, query } from '../support/database.js';
import { scriptedAgent } from '../support/scripted-agent.js';
import { alice, startWorkers } from '../workers/support.js';

test('the workers run on the script of migrate --sql, under a role that can create nothing', async () => {
  const database = { ...freshDatabase(), migrate: false };
  const [schema, role] = [database.schema!, `app_${randomUUID().slice(0, 8)}`];
  const migrate = (...args: string[]) =>
    migrateCommand(['migrate', ...args, '--url', database.url!, '--schema', schema]);
  const providers = [scriptedAgent({ durable: true }).provider];
  await query(database, (await migrate('--sql')).output);

  await query(database, `ALTER SCHEMA ${schema}_jobs RENAME TO ${schema}_away`);
  await expect(startWorkers({ database, providers })).rejects.toThrow(
    'lacks the tables of nestjs-agui/workers. Run "npx',
  );
  expect(await migrate('status')).toMatchObject({ exitCode: 1, output: expect.stringContaining('pg-boss') });
  expect((await migrate()).output).toBe('Created the tables of pg-boss.');

  const schemas = `${schema}, ${schema}_jobs`;
  await query(
    database,
    `CREATE ROLE ${role} LOGIN PASSWORD '${role}'; GRANT USAGE ON SCHEMA ${schemas} TO ${role};
    GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA ${schemas} TO ${role};
    GRANT USAGE ON ALL SEQUENCES IN SCHEMA ${schema} TO ${role}`,
  );
  const url = Object.assign(new URL(database.url!), { username: role, password: role }).href;
  const app = await startWorkers({ database: { ...database, url }, providers });
  try {
    const { threadId } = await app.workers.start(alice, 'agent', 'go');
    expect(await app.settled(threadId)).toMatchObject([{ status: 'completed' }]);
  } finally {
    await app.close();
    await query(database, `DROP OWNED BY ${role}; DROP ROLE ${role}`);
  }
});
