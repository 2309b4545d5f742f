import { pathToFileURL } from 'node:url';
import { copyOfCheckout } from './support/artifacts.js';
import { run } from './support/commands.js';
import { testHost } from './support/host-tests.js';

async function gitUrl(): Promise<string> {
  const repository = await copyOfCheckout();
  const settings = ['user.name=test', 'user.email=test@example.com', 'commit.gpgsign=false'].flatMap((each) => [
    '-c',
    each,
  ]);
  for (const command of [['init'], ['add', '.'], ['commit', '-m', 'Snapshot']]) {
    await run(repository, ['git', ...settings, ...command]);
  }
  return `git+${pathToFileURL(repository)}`;
}

describe('a git URL, which builds as it installs, in a Nest 12 ESM app on TypeORM 1', () =>
  testHost('nest-12', gitUrl));
