import type { AgentCapabilities } from '@ag-ui/client';
import { AguiHttpError } from 'nestjs-agui/client';
import type { ReactNode } from 'react';
import { IconButton } from '../ui/buttons.js';
import { useBusy, useConversation, useView } from '../ui/conversation-context.js';
import { ErrorNotice } from '../ui/notice.js';
import { Status } from '../ui/status.js';
import { Composer } from './composer.js';
import { Transcript } from './transcript.js';
import { Welcome } from './welcome.js';

export function Chat({ capabilities }: { capabilities?: AgentCapabilities }): ReactNode {
  const hasContent = useView(({ turns, prompts }) => turns.length + prompts.length > 0);
  const rejoining = useView((view) => view.rejoining);
  const placeholder = useBusy() ? (
    <div className="welcome">
      <Status status="running" />
    </div>
  ) : (
    <Welcome capabilities={capabilities} />
  );
  return (
    <>
      {hasContent ? <Transcript /> : placeholder}
      <div className="column dock">
        {rejoining && (
          <div className="notice notice-calm" role="status">
            <Status status="running" />
            <p>The connection dropped. Reconnecting…</p>
          </div>
        )}
        <Problem />
        <Composer />
      </div>
    </>
  );
}

function Problem(): ReactNode {
  const conversation = useConversation();
  const problem = useView((view) => view.problem);
  const stored = useView((view) => view.stored);
  return (
    problem && (
      <ErrorNotice message={problem.message} code={problem instanceof AguiHttpError ? problem.code : undefined}>
        {stored && <IconButton icon="retry" label="Reload thread" onClick={() => void conversation.load()} />}
        <IconButton icon="close" label="Dismiss" onClick={() => conversation.dismissProblem()} />
      </ErrorNotice>
    )
  );
}
