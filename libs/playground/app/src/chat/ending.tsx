import { useSyncExternalStore, type ReactNode } from 'react';
import type { Turn } from '../model/turns.js';
import { useConversation, useView } from '../ui/conversation-context.js';
import { ErrorNotice } from '../ui/notice.js';
import { continuedText, stoppedText } from '../ui/run-status.js';
import { Payload } from './mark-view.js';

/** How a turn that is not streaming has ended, unless its answer says all. */
export function Ending({ turn: { stored, live, messages } }: { turn: Turn }): ReactNode {
  // The stream was lost, and the thread has not been read since.
  if (live || stored?.status === 'running') return <span className="tag">The rest has not arrived</span>;
  if (stored?.error) return <ErrorNotice {...stored.error} />;
  if (stored?.status === 'cancelled') return <span className="tag">{stoppedText(stored.cancelReason)}</span>;
  if (stored?.status === 'interrupted' && messages.length === 0) return <Held runId={stored.runId} />;
  return stored?.result !== undefined && <Payload icon="check" label="Run result" value={stored.result} />;
}

/** The server stores a message that comes during an approval or a question, and the agent gets it afterwards. */
function Held({ runId }: { runId: string }): ReactNode {
  const waits = useView(({ interrupts, turns }) => interrupts.length > 0 && turns.at(-1)?.stored?.runId === runId);
  return waits && <span className="tag tag-interrupted">This message waits for an answer to the request below</span>;
}

export function Continued({ runId }: { runId: string }): ReactNode {
  const { view } = useConversation().runs;
  const run = useSyncExternalStore(view.subscribe, () =>
    view.get().runs.findLast((each) => each.attempts > 1 && each.runId === runId),
  );
  return run && <span className="tag">{continuedText(run)}</span>;
}
