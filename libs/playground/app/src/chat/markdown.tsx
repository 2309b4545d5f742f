import { memo, useRef, type ComponentProps, type ReactNode } from 'react';
import ReactMarkdown, { type Components } from 'react-markdown';
import remarkGfm from 'remark-gfm';
import { CopyButton } from '../ui/buttons.js';

const PLUGINS = [remarkGfm];

// react-markdown shows raw HTML as text and empties unsafe URLs.
const COMPONENTS: Components = {
  a: ({ href, children }) => <OutsideLink href={href}>{children}</OutsideLink>,
  // Loading a model's image would send whatever it put in the URL to that host.
  img: ({ src, alt }) => <OutsideLink href={src}>Image: {alt || src}</OutsideLink>,
  pre: CodeBlock,
  table: ({ children }) => (
    <div className="table" tabIndex={0}>
      <table>{children}</table>
    </div>
  ),
};

export function OutsideLink({ href = '', children }: { href?: string; children: ReactNode }): ReactNode {
  if (!/^(https?|mailto):/i.test(href)) return children;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

function CodeBlock({ children }: ComponentProps<'pre'>): ReactNode {
  const code = useRef<HTMLPreElement>(null);
  return (
    <div className="code-block">
      <pre ref={code} tabIndex={0}>
        {children}
      </pre>
      <CopyButton label="Copy code" text={() => code.current?.textContent ?? ''} />
    </div>
  );
}

const Block = memo(({ text }: { text: string }) => (
  <ReactMarkdown remarkPlugins={PLUGINS} components={COMPONENTS}>
    {text}
  </ReactMarkdown>
));

/** While text streams it is parsed block by block, so that each token costs one block and not the whole answer. */
export function Markdown({ text, streaming }: { text: string; streaming: boolean }): ReactNode {
  return (
    <div className="markdown">
      {(streaming ? splitBlocks(text) : [text]).map((block, index) => (
        <Block key={index} text={block} />
      ))}
    </div>
  );
}

/** Splits at blank lines, except inside a code fence or before what may continue a list. */
function splitBlocks(text: string): string[] {
  const blocks: string[] = [];
  let inFence = false;
  for (const piece of text.split(/(?<=\n\n)(?=[^\s\d*+-]|\*\*)/)) {
    blocks.push(inFence ? blocks.pop() + piece : piece);
    if ((piece.match(/^ *(```|~~~)/gm)?.length ?? 0) % 2 === 1) inFence = !inFence;
  }
  return blocks;
}
