import { aggregateTokenUsage } from '@ag-ui/client';
import type { ReactNode } from 'react';
import { formatDuration, formatUsage } from '../model/format.js';
import type { Mark } from '../model/marks.js';
import type { SubagentMark } from '../model/outline.js';
import { Disclosure } from '../ui/disclosure.js';
import { Icon, type IconName } from '../ui/icon.js';
import { Json } from '../ui/json.js';
import { ErrorNotice } from '../ui/notice.js';
import { Status } from '../ui/status.js';

export function MarkView({ mark }: { mark: Exclude<Mark, SubagentMark> }): ReactNode {
  switch (mark.kind) {
    case 'step':
      return (
        <div className="step">
          <Status status={mark.status} />
          <span className="name">{mark.name}</span>
          {mark.ms !== undefined && <span>{formatDuration(mark.ms)}</span>}
        </div>
      );
    case 'event':
      return <Payload icon="bolt" label={mark.label} name={mark.name} value={mark.value} />;
    case 'end':
      return (
        <>
          {mark.result !== undefined && <Payload icon="check" label="Run result" value={mark.result} />}
          {mark.error && <ErrorNotice {...mark.error} />}
          {mark.stopped && <span className="tag">Stopped</span>}
        </>
      );
  }
}

function Payload({
  icon,
  label,
  name,
  value,
}: {
  icon: IconName;
  label: string;
  name?: string;
  value: unknown;
}): ReactNode {
  const summary = (
    <>
      <Icon name={icon} />
      {label} {name && <code>{name}</code>}
    </>
  );
  return (
    <Disclosure className="payload" summary={summary}>
      {() => <Json value={value} />}
    </Disclosure>
  );
}

/** Time and tokens of all the runs that answered one turn. */
export function TurnCost({ marks }: { marks: Mark[] }): ReactNode {
  const ends = marks.filter((mark) => mark.kind === 'end');
  const ms = ends.reduce((total, end) => total + (end.ms ?? 0), 0);
  const usage = aggregateTokenUsage(ends.flatMap((end) => end.usage ?? []));
  return (
    <span className="cost">
      {[ms > 0 && formatDuration(ms), ...usage.map(formatUsage)].filter(Boolean).join(' · ')}
    </span>
  );
}
