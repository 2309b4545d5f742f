import type { ReactNode } from 'react';
import { isRecord } from '../model/format.js';
import { Json } from './json.js';

/** An object for reading rather than debugging: a row per key, and a line per item of a list. */
export function Fields({ value }: { value: unknown }): ReactNode {
  if (!isRecord(value)) return <Json value={value} />;
  return (
    <dl className="fields">
      {Object.entries(value).map(([name, field]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>
            {Array.isArray(field) && field.length > 0
              ? field.map((item, index) => <div key={index}>{inline(item)}</div>)
              : inline(field)}
          </dd>
        </div>
      ))}
    </dl>
  );
}

function inline(value: unknown): ReactNode {
  if (typeof value === 'string') return value;
  if (!isRecord(value)) return JSON.stringify(value);
  return Object.entries(value).map(([name, field]) => (
    <span key={name} className="pair">
      <small>{name}</small> {typeof field === 'string' ? field : JSON.stringify(field)}{' '}
    </span>
  ));
}
