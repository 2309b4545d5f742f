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
  const output = result && (textOf(result.content) || (result.error ?? ''));
  // A call that is done has no status.
  const failed = Boolean(result?.error ?? result?.metadata?.callStatus);
  const unanswered = live ? 'running' : 'waiting';
  const summary = (
    <>
      <Icon name="tool" />
      <code className="name">{name}</code>
      <code className="preview">{args !== '{}' && args.slice(0, 200)}</code>
      <Status status={result ? (failed ? 'failed' : 'done') : unanswered} />
    </>
  );
  return (
    <Disclosure className="card tool-call" summary={summary}>
      {() => (
        <>
          <h3>Arguments</h3>
          <Json value={parseOrText(args)} />
          <h3>{failed ? 'Error' : 'Result'}</h3>
          {result ? <Json value={parseOrText(output!)} /> : <p className="hint">None yet.</p>}
          {result && <Attachments message={result} />}
        </>
      )}
    </Disclosure>
  );
}
