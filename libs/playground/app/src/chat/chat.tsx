import type { AgentCapabilities } from '@ag-ui/client';
import type { ReactNode } from 'react';
import { IconButton } from '../ui/buttons.js';
import { useConversation, useView } from '../ui/conversation-context.js';
import { Notice, ProblemNotice } from '../ui/notice.js';
import { Status } from '../ui/status.js';
import { Composer, focusComposer } from './composer.js';
import { QueuedRuns } from './queued-runs.js';
import { Transcript } from './transcript.js';
import { Welcome } from './welcome.js';

export function Chat({ capabilities }: { capabilities?: AgentCapabilities }): ReactNode {
  return (
    <>
      <Stage capabilities={capabilities} />
      <div className="column dock">
        <QueuedRuns />
        <Notices />
        <Composer />
      </div>
    </>
  );
}

function Stage({ capabilities }: { capabilities?: AgentCapabilities }): ReactNode {
  const conversation = useConversation();
  const phase = useView((view) => view.phase);
  const hasContent = useView(({ turns, interrupts }) => turns.length + interrupts.length > 0);
  if (phase === 'gone') {
    return (
      <div className="welcome" role="alert">
        <h2>This thread is gone</h2>
        <p>It was deleted, or it belongs to another user.</p>
        <button type="button" onClick={() => conversation.startOver()}>
          Start a new thread
        </button>
      </div>
    );
  }
  if (hasContent) return <Transcript />;
  if (phase === 'idle') return <Welcome capabilities={capabilities} />;
  return (
    <div className="welcome">
      {phase === 'unavailable' ? <p>This thread could not be loaded.</p> : <Status status="running" />}
    </div>
  );
}

function Notices(): ReactNode {
  const conversation = useConversation();
  const problem = useView((view) => view.problem);
  const reconnecting = useView((view) => view.reconnecting);
  const isOlder = useView(({ olderBranch, phase }) => olderBranch !== undefined && phase !== 'gone');
  const unavailable = useView(({ phase }) => phase === 'unavailable');
  const thenFocus = (action: () => unknown) => (): void => {
    action();
    focusComposer();
  };
  return (
    <>
      {isOlder && (
        <Notice icon="branch" message="This is an earlier version of the thread. A new message continues it.">
          <button type="button" className="link" onClick={thenFocus(() => conversation.showBranch())}>
            Show the newest
          </button>
        </Notice>
      )}
      {reconnecting && !problem && <Notice icon="spinner" message="The connection dropped. Reconnecting…" />}
      {problem && (
        <ProblemNotice problem={problem}>
          {problem.isTransient || unavailable ? (
            <IconButton icon="retry" label="Try again" onClick={thenFocus(() => conversation.refresh())} />
          ) : (
            <IconButton icon="close" label="Dismiss" onClick={thenFocus(() => conversation.dismissProblem())} />
          )}
        </ProblemNotice>
      )}
    </>
  );
}
