import type { Message } from '@ag-ui/client';
import type { ReactNode } from 'react';
import { textOf } from '../model/attachments.js';
import { Disclosure } from '../ui/disclosure.js';
import { Icon } from '../ui/icon.js';
import { Activity } from './activity.js';
import { Markdown } from './markdown.js';

/** Anything that an agent says, other than its tool calls. */
export function MessageView({ message, streaming }: { message: Message; streaming: boolean }): ReactNode {
  if (message.role === 'activity') return <Activity message={message} />;
  const text = <Markdown text={textOf(message.content ?? '')} streaming={streaming} />;

  if (message.role === 'reasoning') {
    const summary = (
      <>
        <Icon name="spark" />
        {streaming ? 'Thinking…' : 'Reasoning'}
      </>
    );
    return (
      <Disclosure className="reasoning" summary={summary} open={streaming}>
        {() => text}
      </Disclosure>
    );
  }
  const speaker = message.role === 'assistant' ? message.name : message.role;
  return (
    <div className="said">
      {speaker && <span className="tag">{speaker}</span>}
      {text}
    </div>
  );
}
