import type { AgentCapabilities } from '@ag-ui/client';
import type { KeyboardEvent, ReactNode } from 'react';
import { Store, useStore } from '../model/store.js';
import { IconButton } from '../ui/buttons.js';
import { ContextPanel } from './context-panel.js';
import { EventsPanel } from './events-panel.js';
import { RunsPanel } from './runs-panel.js';
import { StatePanel } from './state-panel.js';
import { ToolsPanel } from './tools-panel.js';

const PANELS = { Events: EventsPanel, State: StatePanel, Context: ContextPanel, Tools: ToolsPanel, Runs: RunsPanel };
type Tab = keyof typeof PANELS;
const TABS = Object.keys(PANELS) as Tab[];
const ARROW_STEPS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 };

// Outside the component, so that the choice outlasts a change of thread.
const selectedTab = new Store<Tab>('Events');

export function Inspector({
  capabilities,
  onClose,
}: {
  capabilities?: AgentCapabilities;
  onClose: () => void;
}): ReactNode {
  const selected = useStore(selectedTab);
  const Panel = PANELS[selected];

  const moveWithArrows = ({ key }: KeyboardEvent): void => {
    if (!(key in ARROW_STEPS)) return;
    const next = TABS.at((TABS.indexOf(selected) + ARROW_STEPS[key]) % TABS.length)!;
    selectedTab.set(next);
    document.getElementById(`tab-${next}`)?.focus();
  };
  return (
    <>
      <header className="bar">
        <div role="tablist" aria-label="Inspector" onKeyDown={moveWithArrows}>
          {TABS.map((tab) => (
            <button
              key={tab}
              id={`tab-${tab}`}
              type="button"
              role="tab"
              aria-selected={tab === selected}
              tabIndex={tab === selected ? 0 : -1}
              onClick={() => selectedTab.set(tab)}
            >
              {tab}
            </button>
          ))}
        </div>
        <IconButton className="drawer-only" icon="close" label="Close inspector" onClick={onClose} />
      </header>
      <div className="panel" role="tabpanel" aria-labelledby={`tab-${selected}`}>
        <Panel capabilities={capabilities} />
      </div>
    </>
  );
}
