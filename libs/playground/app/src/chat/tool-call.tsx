import type { ToolCall, ToolMessage } from '@ag-ui/client';
import type { ReactNode } from 'react';
import { textOf } from '../model/attachments.js';
import { parseOrText } from '../model/format.js';
import { Disclosure } from '../ui/disclosure.js';
import { Icon } from '../ui/icon.js';
import { Json } from '../ui/json.js';
import { Status } from '../ui/status.js';
import { Attachments } from './attachment.js';

interface ToolCallProps {
  call: ToolCall;
  result?: ToolMessage;
  live: boolean;
}

export function ToolCallCard({ call, result, live }: ToolCallProps): ReactNode {
  const { name, arguments: args } = call.function;
  const unanswered = live ? 'running' : 'waiting';
  const summary = (
    <>
      <Icon name="tool" />
      <code className="name">{name}</code>
      <code className="preview">{args.slice(0, 200)}</code>
      <Status status={result ? (result.error ? 'failed' : 'done') : unanswered} />
    </>
  );
  return (
    <Disclosure className="card tool-call" summary={summary}>
      {() => (
        <>
          <h3>Arguments</h3>
          <Json value={parseOrText(args)} />
          <h3>{result?.error ? 'Error' : 'Result'}</h3>
          {result ? (
            <Json value={parseOrText(textOf(result.content) || (result.error ?? ''))} />
          ) : (
            <p className="hint">None yet.</p>
          )}
          {result && <Attachments message={result} />}
        </>
      )}
    </Disclosure>
  );
}
