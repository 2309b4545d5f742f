import type { MouseEvent } from 'react';

/** The second click of a double click would land on what has taken the first button's place, such as Stop. */
export function ignoreSecondClick(event: MouseEvent): void {
  if (event.detail < 2 || !(event.target as Element).closest('button')) return;
  event.preventDefault();
  event.stopPropagation();
}
