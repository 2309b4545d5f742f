import { useEffect, useRef, useState, type ReactNode } from 'react';
import { PromptList } from '../forms/prompt-list.js';
import { IconButton } from '../ui/buttons.js';
import { useView } from '../ui/conversation-context.js';
import { TurnView } from './turn-view.js';

const TURNS_AT_FIRST = 12;
const TURNS_PER_STEP = 4;

/**
 * A long thread opens on its newest turns and draws earlier ones as they are scrolled towards. The scroller is
 * a reversed column, so it starts at the end, follows a stream, and does not jump when turns are added above.
 */
export function Transcript(): ReactNode {
  const turns = useView((view) => view.turns);
  const running = useView(({ phase }) => phase === 'running');
  const scroller = useRef<HTMLDivElement>(null);
  const [scrolledUp, setScrolledUp] = useState(false);
  const [undrawn, setUndrawn] = useState(Math.max(0, turns.length - TURNS_AT_FIRST));
  const first = Math.max(0, Math.min(undrawn, turns.length - TURNS_AT_FIRST));
  const newestId = turns.at(-1)?.id;

  const scrollToEnd = (): void => {
    scroller.current!.scrollTop = 0;
  };
  // Another version of a turn is shown where the reader is, beside the switcher that asked for it.
  useEffect(() => {
    if (!document.activeElement?.closest('.versions')) scrollToEnd();
  }, [newestId]);

  return (
    <div className="transcript">
      <div
        className="scroller"
        ref={scroller}
        onScroll={({ currentTarget }) => setScrolledUp(currentTarget.scrollTop < -200)}
      >
        <div className="column" role="log" aria-label="Conversation">
          {first > 0 && <Earlier count={first} onNear={() => setUndrawn(Math.max(0, first - TURNS_PER_STEP))} />}
          {turns.slice(first).map((turn, index) => (
            <TurnView key={first + index} turn={turn} live={running && turn.live !== undefined} />
          ))}
          <PromptList />
        </div>
      </div>
      {scrolledUp && <IconButton className="to-end" icon="down" label="Scroll to the end" onClick={scrollToEnd} />}
    </div>
  );
}

function Earlier({ count, onNear }: { count: number; onNear: () => void }): ReactNode {
  const button = useRef<HTMLButtonElement>(null);
  // A new observer after each step reports again if the button is still near.
  useEffect(() => {
    const observer = new IntersectionObserver((entries) => entries.at(-1)!.isIntersecting && button.current?.click(), {
      root: button.current!.closest('.scroller'),
      rootMargin: '1500px',
    });
    observer.observe(button.current!);
    return () => observer.disconnect();
  }, [count]);

  return (
    <button ref={button} type="button" className="earlier" onClick={onNear}>
      Show earlier turns ({count.toLocaleString()})
    </button>
  );
}
