import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { AguiSettings, RouteOptions } from '../../src/config/options.js';
import { fieldsOf } from '../../src/config/validate.js';
import { REFUSALS, RUN_FAILURES } from '../../src/protocol/errors.js';
import { isRecord } from '../../src/protocol/json.js';
import { startApp } from '../support/app.js';
import { scriptedAgent } from '../support/scripted-agent.js';
import { missingImportsOf, snippetsOf, straysOf } from './snippets.js';

const read = (path: string) => readFileSync(path, 'utf8');
const inDocs = readdirSync('docs', { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.md'));
const pages = ['README.md', 'CHANGELOG.md', 'examples/python/README.md', ...inDocs.map((name) => join('docs', name))];
const anchorsOf = (page: string) =>
  [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

function linksOf(page: string) {
  const prose = read(page).replace(/```[^]*?```/g, '');
  return [...prose.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, path, anchor]) => ({
    target: path ? join(dirname(page), path) : page,
    anchor,
  }));
}

/** The cells of the table rows that start with code, without their backticks. */
const rowsOf = (text: string) =>
  [...text.matchAll(/^\| (`.*)\|$/gm)].map(([, row]) => row.split('|').map((cell) => cell.trim().replaceAll('`', '')));

describe.each(pages)('%s', (page) => {
  // test/package follows the getting-started page in a new app, and compiles its files there.
  const snippets = page === 'docs/getting-started.md' ? [] : snippetsOf(read(page));

  test('shows only code that is compiled or run', () => expect(snippets.flatMap(straysOf)).toEqual([]));

  test('shows the imports of its code', () => expect(snippets.flatMap(missingImportsOf)).toEqual([]));

  test('links only to what exists', () => {
    const broken = linksOf(page).filter(
      ({ target, anchor }) => !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor)),
    );
    expect(broken).toEqual([]);
  });
});

test('the manual links only to files that the tarball carries', () => {
  const manual = pages.filter((page) => !page.startsWith('examples/'));
  const targets = manual.flatMap((page) => linksOf(page).map(({ target }) => target));
  expect(targets.filter((target) => !/^(docs\/.*|README\.md|CHANGELOG\.md|LICENSE)$/.test(target))).toEqual([]);
});

test('the README leads to every page', () => {
  expect(inDocs.filter((name) => !read('README.md').includes(`(docs/${name})`))).toEqual([]);
});

test('the reference has every option, with its default', () => {
  const defaults = (group: any, path = ''): string[][] =>
    fieldsOf(group).flatMap((name) =>
      isRecord(group[name]) ? defaults(group[name], `${name}.`) : [[path + name, String(group[name] ?? '')]],
    );
  const documented = rowsOf(read('docs/options.md'));
  expect(Object.fromEntries(documented)).toEqual(
    Object.fromEntries([...defaults(new RouteOptions()), ...defaults(new AguiSettings())]),
  );
});

test('the reference has every error code, with its status', () => {
  const [refusals, failures] = read('docs/errors.md').split('## Failed runs').map(rowsOf);
  expect(Object.fromEntries(refusals.map(([code, status]) => [code, Number(status)]))).toEqual(REFUSALS);
  expect(failures.map(([code]) => code)).toEqual(Object.keys(RUN_FAILURES));
});

test('the reference has every route', async () => {
  const app = await startApp({ providers: [scriptedAgent().provider], options: { defaultAgent: 'agent' } });
  const routes = app.nest
    .getHttpAdapter()
    .getInstance()
    .router.stack.flatMap(({ route }) => route ?? []);
  await app.close();
  const served = routes.map(({ methods, path }) => `${Object.keys(methods)[0].toUpperCase()} ${path}`);
  expect(
    rowsOf(read('docs/routes.md'))
      .map(([route]) => route)
      .sort(),
  ).toEqual(served.sort());
});
