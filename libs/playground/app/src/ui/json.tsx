import type { ReactNode } from 'react';
import { prettyJson } from '../model/format.js';

const MAX_SHOWN = 20_000;
const TOKEN = /("(?:[^"\\]|\\.)*(?:":?|$)|-?\d[\d.e+-]*|true|false|null)/;

/** Shows a value as coloured JSON, and a string as it is. */
export function Json({ value }: { value: unknown }): ReactNode {
  const isText = typeof value === 'string';
  const text = isText ? value : prettyJson(value);
  const shown = text.slice(0, MAX_SHOWN);
  return (
    <pre className="json" tabIndex={0}>
      {isText ? shown : shown.split(TOKEN).map(colour)}
      {text.length > MAX_SHOWN && <i>… {(text.length - MAX_SHOWN).toLocaleString()} more characters</i>}
    </pre>
  );
}

function colour(piece: string, index: number): ReactNode {
  if (index % 2 === 0) return piece;
  const kind = piece.endsWith('":') ? 'key' : piece.startsWith('"') ? 'string' : 'literal';
  return (
    <span key={index} className={`json-${kind}`}>
      {piece}
    </span>
  );
}
