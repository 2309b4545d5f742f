import type { ReactNode } from 'react';
import { formatDuration } from '../model/format.js';
import type { Mark } from '../model/marks.js';
import type { SubagentMark } from '../model/outline.js';
import { Disclosure } from '../ui/disclosure.js';
import { Icon, type IconName } from '../ui/icon.js';
import { Json } from '../ui/json.js';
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
      return <Payload icon="bolt" label="Custom event" name={mark.name} value={mark.value} />;
  }
}

export function Payload({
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
