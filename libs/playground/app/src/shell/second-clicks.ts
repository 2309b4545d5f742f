/** Where a second click has a meaning of its own. */
const REPEATS = 'input, textarea, select, label, [data-repeats]';

/**
 * Makes a double click one action. The first click often puts another control under the pointer, such as Stop in
 * place of Send, or the next thread in place of the one that was archived.
 */
export function ignoreSecondClicks(): void {
  const ignore = (event: MouseEvent): void => {
    const target = event.target as Element;
    if (event.detail < 2 || target.closest(REPEATS) || !target.closest('button, a, .thread')) return;
    event.preventDefault();
    event.stopPropagation();
  };
  for (const type of ['mousedown', 'click'] as const) addEventListener(type, ignore, { capture: true });
}
