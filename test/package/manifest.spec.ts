import { readdirSync, readFileSync } from 'node:fs';
import { INSTALL_TIMEOUT_MS, manifest, tarball } from './support/artifacts.js';
import { npx, run } from './support/commands.js';

let packed: string;
beforeAll(async () => void (packed = await tarball()), INSTALL_TIMEOUT_MS);

test('publint finds nothing', async () => {
  expect(await npx('.', ['publint', 'run', packed, '--strict', '--level', 'warning'])).toContain('All good');
});

test('attw finds the types of every subpath, under every module resolution', async () => {
  expect(await npx('.', ['attw', packed, '--no-definitely-typed'])).toContain('No problems found');
}, 180_000);

test('the tarball holds the licence and the manual, and no tests', async () => {
  const files = (await run('.', ['tar', '-tzf', packed])).split('\n');
  const manual = readdirSync('docs', { recursive: true, encoding: 'utf8' }).filter((name) => name.includes('.'));
  const wanted = ['LICENSE', 'dist/playground/licenses.md', 'CHANGELOG.md', ...manual.map((name) => `docs/${name}`)];
  expect(files).toEqual(expect.arrayContaining(wanted.map((name) => `package/${name}`)));
  expect(files.filter((file) => /\.spec\.|\/(test|examples)\//.test(file))).toEqual([]);
});

test('the Nest 11 app pins the oldest version that each required peer allows', () => {
  const { dependencies } = JSON.parse(readFileSync('test/package/hosts/nest-11/package.json', 'utf8'));
  const oldest = Object.entries<string>(manifest.peerDependencies)
    .filter(([peer]) => !manifest.peerDependenciesMeta[peer])
    .map(([peer, range]) => [peer, /[\d.]+/.exec(range)![0]]);
  expect(dependencies).toMatchObject(Object.fromEntries(oldest));
});
