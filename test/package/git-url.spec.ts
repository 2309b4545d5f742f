import { pathToFileURL } from 'node:url';
import { textOf } from '../support/sse.js';
import { copyOfCheckout, INSTALL_TIMEOUT_MS } from './support/artifacts.js';
import { run } from './support/commands.js';
import { installHost, migratedPostgres, withHost } from './support/host.js';

test(
  'a git URL builds as it installs, and the app migrates and streams a run',
  async () => {
    const repository = await copyOfCheckout();
    const settings = ['user.name=test', 'user.email=test@example.com', 'commit.gpgsign=false'].flatMap((each) => [
      '-c',
      each,
    ]);
    for (const command of [['init'], ['add', '.'], ['commit', '-m', 'Snapshot']]) {
      await run(repository, ['git', ...settings, ...command]);
    }
    const app = await installHost('nest-12', `git+${pathToFileURL(repository)}`);
    await withHost(app, await migratedPostgres(app), async (host) => {
      expect(textOf(await host.say('Hello'))).toBe('Message 1: Hello');
      expect((await fetch(`${host.url}/agui-playground/app.js`)).status).toBe(200);
    });
  },
  INSTALL_TIMEOUT_MS,
);
