import { useState, type MouseEvent, type ReactNode } from 'react';
import { flushSync } from 'react-dom';
import { Icon } from './icon.js';

interface DisclosureProps {
  className: string;
  summary: ReactNode;
  /** Applies until the user opens or closes it. */
  open?: boolean;
  /** A function, so that closed content costs nothing. */
  children: () => ReactNode;
}

export function Disclosure({ className, summary, open: suggested = false, children }: DisclosureProps): ReactNode {
  const [chosen, setChosen] = useState<boolean>();
  const open = chosen ?? suggested;

  // A reversed scroller grows upwards, which would pull the button from under the pointer.
  const toggleInPlace = ({ currentTarget: button }: MouseEvent): void => {
    const { top } = button.getBoundingClientRect();
    flushSync(() => setChosen(!open));
    button.closest('.scroller')?.scrollBy(0, button.getBoundingClientRect().top - top);
  };
  return (
    <div className={`disclosure ${className}`}>
      <button type="button" className="summary" data-repeats aria-expanded={open} onClick={toggleInPlace}>
        {summary}
        <Icon name="chevron" />
      </button>
      {open && <div className="content">{children()}</div>}
    </div>
  );
}
