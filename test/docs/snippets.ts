import { readFileSync } from 'node:fs';
import ts from 'typescript';

/**
 * A snippet in the docs follows a comment that names its file: `<!-- from: examples/docs/tools.ts -->`. It starts with
 * the imports that it uses, and goes on with one or more parts of that file. A line `// ...` separates the parts.
 */
export interface Snippet {
  fence: string;
  file: string | undefined;
  code: string;
}

const IMPORT = /^import [^;]*;\n*/gm;
const unindented = (code: string) => code.trim().replace(/^ +/gm, '');
const parse = (code: string, file: string) => ts.createSourceFile(file, unindented(code), ts.ScriptTarget.Latest, true);
const sourceOf = ({ file }: Snippet) => parse(readFileSync(file!, 'utf8'), file!);

export function snippetsOf(page: string): Snippet[] {
  const fences = page.matchAll(/(?:<!-- from: (\S+) -->\s*)?```(?:tsx?|typescript)\n([^]*?)```/g);
  return [...fences].map(([fence, file, code]) => ({ fence, file, code }));
}

function partsOf({ code }: Snippet): string[] {
  return code
    .replace(IMPORT, '')
    .split(/^ *\/\/ \.\.\.$/m)
    .map(unindented);
}

/** For each name that is imported, a statement that imports it alone. */
function importsOf(source: ts.SourceFile): Map<string, string> {
  const imports = new Map<string, string>();
  for (const { importClause: clause, moduleSpecifier } of source.statements.filter(ts.isImportDeclaration)) {
    const add = (name: ts.Identifier, what: string) =>
      imports.set(name.text, `import ${what} from ${moduleSpecifier.getText()};`);
    if (clause?.name) add(clause.name, clause.name.text);
    const bindings = clause?.namedBindings;
    if (!bindings) continue;
    if (ts.isNamespaceImport(bindings)) add(bindings.name, bindings.getText());
    else
      for (const each of bindings.elements) add(each.name, `{ ${clause.isTypeOnly ? 'type ' : ''}${each.getText()} }`);
  }
  return imports;
}

/** The parts and imports of a snippet that its file does not have. */
export function straysOf(snippet: Snippet): string[] {
  if (!snippet.file) return [snippet.fence];
  const source = sourceOf(snippet);
  const imports = importsOf(source);
  const shown = [...importsOf(parse(snippet.code, snippet.file))];
  return [
    ...partsOf(snippet).filter((part) => !source.text.includes(part)),
    ...shown.filter(([name, statement]) => imports.get(name) !== statement).map(([, statement]) => statement),
  ];
}

/** The imports that a snippet needs and does not show. */
export function missingImportsOf(snippet: Snippet): string[] {
  const source = sourceOf(snippet);
  const ranges = partsOf(snippet).map((part) => [source.text.indexOf(part), part.length]);
  const used = new Set<string>();
  const visit = (node: ts.Node): void => {
    const isName = (node.parent as ts.NamedDeclaration).name === node && !ts.isShorthandPropertyAssignment(node.parent);
    if (ts.isIdentifier(node) && !isName && ranges.some(([at, length]) => node.end > at && node.end <= at + length)) {
      used.add(node.text);
    }
    node.forEachChild(visit);
  };
  source.forEachChild(visit);
  const shown = importsOf(parse(snippet.code, snippet.file!));
  return [...importsOf(source)]
    .filter(([name]) => used.has(name) && !shown.has(name))
    .map(([, statement]) => statement);
}
