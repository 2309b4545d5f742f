import type { ReactNode } from 'react';
import type { Progress } from '../model/marks.js';
import { Icon, type IconName } from './icon.js';

const ICONS: Record<Progress, IconName> = {
  running: 'spinner',
  done: 'check',
  failed: 'alert',
  waiting: 'pause',
  skipped: 'ban',
  unknown: 'question',
};

export function Status({ status }: { status: Progress }): ReactNode {
  return (
    <span className={`status status-${status}`} role="img" aria-label={status} title={status}>
      <Icon name={ICONS[status]} />
    </span>
  );
}
