import { useEffect, useRef, useState, type ReactNode } from 'react';
import { useMedia } from './use-media.js';

export interface SidePanelState {
  /** Whether there is room for it beside the chat. Otherwise it opens over the chat, as a drawer. */
  docked: boolean;
  open: boolean;
  toggle: () => void;
  closeDrawer: () => void;
}

export function useSidePanel(dockedFromWidth: number): SidePanelState {
  const docked = useMedia(`(min-width: ${dockedFromWidth}px)`);
  const [dockOpen, setDockOpen] = useState(true);
  const [drawerOpen, setDrawerOpen] = useState(false);
  return {
    docked,
    open: docked ? dockOpen : drawerOpen,
    toggle: () => (docked ? setDockOpen(!dockOpen) : setDrawerOpen(!drawerOpen)),
    closeDrawer: () => setDrawerOpen(false),
  };
}

interface SidePanelProps {
  className: string;
  label: string;
  state: SidePanelState;
  children: ReactNode;
}

export function SidePanel(props: SidePanelProps): ReactNode {
  const { className, label, state, children } = props;
  if (!state.docked) return <Drawer {...props} />;
  return (
    state.open && (
      <aside className={`side ${className}`} aria-label={label}>
        {children}
      </aside>
    )
  );
}

/** A modal dialog, which brings Escape, a focus trap and the return of focus with it. */
function Drawer({ className, label, state: { open, closeDrawer }, children }: SidePanelProps): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => (open ? dialog.current!.showModal() : dialog.current!.close()), [open]);
  return (
    <dialog
      ref={dialog}
      className={`drawer ${className}`}
      aria-label={label}
      onClose={closeDrawer}
      onClick={({ target }) => target === dialog.current && closeDrawer()}
    >
      {open && <div className="side">{children}</div>}
    </dialog>
  );
}
