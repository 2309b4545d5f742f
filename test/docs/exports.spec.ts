import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';

const { exports } = JSON.parse(readFileSync('package.json', 'utf8'));
const entries = Object.keys(exports)
  .filter((subpath) => subpath !== './package.json')
  .map((subpath) => [subpath, subpath === '.' ? 'src/index.ts' : `libs/${subpath.slice(2)}/src/index.ts`]);

/** The names that a file exports, types included. */
function exportsOf(file: string): string[] {
  const source = ts.createSourceFile(file, readFileSync(file, 'utf8'), ts.ScriptTarget.Latest);
  return source.statements.flatMap((node: any) => {
    if (!ts.isExportDeclaration(node)) {
      if (!node.modifiers?.some(({ kind }) => kind === ts.SyntaxKind.ExportKeyword)) return [];
      return (node.declarationList?.declarations ?? [node]).map(({ name }) => name.text);
    }
    if (node.exportClause) return (node.exportClause as ts.NamedExports).elements.map(({ name }) => name.text);
    return exportsOf(join(file, '..', (node.moduleSpecifier as ts.StringLiteral).text.replace(/\.js$/, '.ts')));
  });
}

const pages = readdirSync('docs', { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.md'));
const text = pages.map((name) => readFileSync(join('docs', name), 'utf8')).join('\n');
const inCode = new Set(text.match(/```[^]*?```|`[^`\n]+`/g)!.flatMap((code) => code.match(/\w+/g) ?? []));

test.each(entries)('every name that %s exports is documented', (_, file) => {
  const names = exportsOf(file);
  expect(names).not.toEqual([]);
  expect(names.filter((name) => !inCode.has(name))).toEqual([]);
});
