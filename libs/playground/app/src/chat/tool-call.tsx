import type { ToolCall, ToolMessage } from '@ag-ui/client';
import type { CallStatus } from 'nestjs-agui/client';
import type { ReactNode } from 'react';
import { textOf } from '../model/attachments.js';
import { parseOrText } from '../model/format.js';
import type { Progress } from '../model/marks.js';
import { useView } from '../ui/conversation-context.js';
import { DecisionLine } from '../ui/decision-line.js';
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

const PROGRESS: Record<CallStatus, Progress> = {
  pending: 'waiting',
  done: 'done',
  failed: 'failed',
  not_run: 'skipped',
  unknown: 'unknown',
};

export function ToolCallCard({ call, result, live }: ToolCallProps): ReactNode {
  const { name, arguments: args } = call.function;
  const calls = useView((view) => view.calls);
  const {
    status = 'pending',
    decision,
    requestedArguments,
  } = calls.findLast((each) => each.toolCallId === call.id) ?? {};
  const progress = result ? PROGRESS[statusOf(result)] : live && status === 'pending' ? 'running' : PROGRESS[status];
  const summary = (
    <>
      <Icon name="tool" />
      <code className="name">{name}</code>
      <code className="preview">{args !== '{}' && args.slice(0, 200)}</code>
      {requestedArguments && <span className="tag">edited</span>}
      <Status status={progress} />
    </>
  );
  return (
    <div className="call">
      <Disclosure className="card tool-call" summary={summary}>
        {() => (
          <>
            <Section title={requestedArguments ? 'Arguments, as edited' : 'Arguments'} text={args} />
            {requestedArguments && <Section title="The model asked for" text={requestedArguments} />}
            <Section
              title={progress === 'failed' ? 'Error' : 'Result'}
              text={result ? textOf(result.content) || (result.error ?? '') : 'None.'}
            />
            {result && <Attachments message={result} />}
          </>
        )}
      </Disclosure>
      {decision && decision.status !== 'pending' && <DecisionLine decision={decision} />}
    </div>
  );
}

function Section({ title, text }: { title: string; text: string }): ReactNode {
  return (
    <>
      <h3>{title}</h3>
      <Json value={parseOrText(text)} />
    </>
  );
}

/** The result of a call that is done has no status. */
function statusOf({ metadata, error }: ToolMessage): CallStatus {
  const status = String(metadata?.callStatus);
  return status in PROGRESS ? (status as CallStatus) : error === undefined ? 'done' : 'failed';
}
