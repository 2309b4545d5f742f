import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { query } from '../../support/database.js';
import { framesOf, take, textOf } from '../../support/sse.js';
import { INSTALL_TIMEOUT_MS, manifest } from './artifacts.js';
import { npmInstall, npx, run } from './commands.js';
import { emptyPostgres, installHost, migratedPostgres, withHost } from './host.js';

/** Installs one of the apps in hosts/ from `source`, and checks what every app can expect of the package. */
export function testHost(name: string, source: () => Promise<string>): void {
  let app: string;
  beforeAll(async () => void (app = await installHost(name, await source())), INSTALL_TIMEOUT_MS);

  const boot = (env: NodeJS.ProcessEnv) => withHost(app, env, async () => undefined);

  async function passesItsTests(env: NodeJS.ProcessEnv) {
    const report = await run(app, ['npm', 'test', '--silent', '--', '--json'], env);
    expect(JSON.parse(report)).toMatchObject({ success: true, numPassedTests: 2 });
  }

  describe('with no optional peer', () => {
    test('none came with it', () => {
      const peers = Object.keys(manifest.peerDependenciesMeta);
      expect(peers.filter((peer) => existsSync(join(app, 'node_modules', peer)))).toEqual([]);
    });

    test('the boot names the migration command', () =>
      expect(boot(emptyPostgres())).rejects.toThrow('npx nestjs-agui migrate'));

    test('it migrates, streams runs and serves the playground', async () => {
      await withHost(app, await migratedPostgres(app), async (host) => {
        const events = await host.say('Hello');
        expect([textOf(events), events.at(-1).type]).toEqual(['Message 1: Hello', 'RUN_FINISHED']);
        const beyondNestsBodyLimit = 'x'.repeat(200_000);
        expect(textOf(await host.say(beyondNestsBodyLimit))).toBe(`Message 3: ${beyondNestsBodyLimit}`);
        for (const file of ['app.js', 'app.css']) {
          expect((await fetch(`${host.url}/agui-playground/${file}`)).status).toBe(200);
        }
      });
    });

    test("the app's own jest tests pass", () => passesItsTests(emptyPostgres()));

    test("after the app's own migration:run, migration:generate finds no difference", async () => {
      const database = emptyPostgres();
      await query({ url: database.AGUI_DATABASE_URL }, `CREATE SCHEMA ${database.AGUI_DATABASE_SCHEMA}`);
      const typeorm = (...args: string[]) => npx(app, ['typeorm', ...args, '-d', 'dist/data-source.js'], database);
      await typeorm('migration:run');
      expect(await typeorm('migration:generate', 'drift', '--check')).toContain('No changes in database schema');
    });

    test('the embedded database names its install command', () =>
      expect(boot({})).rejects.toThrow('Run: npm install @electric-sql/pglite'));
  });

  describe('with PGlite', () => {
    const pglite = `@electric-sql/pglite@${manifest.peerDependencies['@electric-sql/pglite'].replace('^', '')}`;
    beforeAll(() => npmInstall(app, pglite), INSTALL_TIMEOUT_MS);

    test("the app's own jest tests pass without Postgres, and leave its own database alone", async () => {
      await passesItsTests({});
      expect(existsSync(join(app, '.agui/data'))).toBe(false);
    });

    test('SIGTERM ends the app during a run, with shutdown hooks and without, and its threads last', async () => {
      await withHost(app, { SHUTDOWN_HOOKS: '1', AGUI_SHUTDOWN_GRACE_MS: '100' }, async (host) => {
        const stream = framesOf(await host.post('endless', 'Go'));
        await take(stream, ({ delta }) => delta);
        const [rest] = await Promise.all([take(stream), host.terminate()]);
        expect(rest.at(-1)?.event).toMatchObject({ type: 'RUN_FINISHED', outcome: { type: 'cancelled' } });
      });
      await withHost(app, {}, async (host) => {
        expect(textOf(await host.say('Again'))).toBe('Message 3: Again');
        await take(framesOf(await host.post('endless', 'Go')), ({ delta }) => delta);
        expect(await host.terminate()).toEqual([null, 'SIGTERM']);
      });
    });
  });
}
