import type { ReactNode } from 'react';
import { formatDuration } from '../model/format.js';
import type { OutlineNode, SubagentMark } from '../model/outline.js';
import { Disclosure } from '../ui/disclosure.js';
import { Icon } from '../ui/icon.js';
import { Json } from '../ui/json.js';
import { ErrorNotice } from '../ui/notice.js';
import { Status } from '../ui/status.js';
import { MarkView } from './mark-view.js';
import { MessageView } from './message-view.js';
import { ToolCallCard } from './tool-call.js';

interface OutlineProps {
  nodes: OutlineNode[];
  /** Whether a run is still adding to these nodes. */
  live: boolean;
}

export function OutlineView({ nodes, live }: OutlineProps): ReactNode {
  return nodes.map((node, index) => {
    switch (node.kind) {
      case 'message':
        return <MessageView key={node.key} message={node.message} streaming={live && index === nodes.length - 1} />;
      case 'call':
        return <ToolCallCard key={node.key} call={node.call} result={node.result} live={live} />;
      case 'mark':
        return <MarkView key={node.key} mark={node.mark} />;
      case 'subagent':
        return <Subagent key={node.key} mark={node.mark} nodes={node.children} live={live} />;
    }
  });
}

function Subagent({ mark, nodes, live }: OutlineProps & { mark?: SubagentMark }): ReactNode {
  const summary = (
    <>
      <Icon name="branch" />
      <span className="name">{mark?.name ?? 'Subagent'}</span>
      <span className="preview">{mark && (mark.description ?? 'Subagent')}</span>
      {mark?.ms !== undefined && <span className="cost">{formatDuration(mark.ms)}</span>}
      {mark && <Status status={mark.status} />}
    </>
  );
  return (
    <Disclosure className="card subagent" summary={summary} open>
      {() => (
        <>
          <OutlineView nodes={nodes} live={live && (!mark || mark.status === 'running')} />
          {mark?.end !== undefined &&
            (mark.status === 'failed' ? <ErrorNotice message={mark.end as string} /> : <Json value={mark.end} />)}
        </>
      )}
    </Disclosure>
  );
}
