import type { TurnView } from 'nestjs-agui/client';
import type { ReactNode } from 'react';
import { IconButton } from '../ui/buttons.js';
import { useConversation } from '../ui/conversation-context.js';

/** Moves between the versions that edits and regenerations have made of a turn. */
export function Versions({ branches }: { branches: NonNullable<TurnView['branches']> }): ReactNode {
  const conversation = useConversation();
  const index = branches.findIndex(({ current }) => current);
  // Not `disabled`, which would drop the keyboard's focus at either end.
  const leadsTo = (target?: { runId: string }): object => ({
    'aria-disabled': !target,
    onClick: () => target && void conversation.showBranch(target.runId),
  });
  return (
    <div className="versions" role="group" aria-label="Versions" data-repeats>
      <IconButton icon="back" label="Previous version" {...leadsTo(branches[index - 1])} />
      {index + 1} / {branches.length}
      <IconButton icon="chevron" label="Next version" {...leadsTo(branches[index + 1])} />
    </div>
  );
}
