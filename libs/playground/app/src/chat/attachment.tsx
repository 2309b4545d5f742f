import type { UserMessage } from '@ag-ui/client';
import { useCallback, type ReactNode } from 'react';
import { inlineSource, isKeptOnServer, nameOf, partsOf, type MediaPart } from '../model/attachments.js';
import type { Conversation } from '../model/conversation.js';
import { useConversation } from '../ui/conversation-context.js';
import { Icon } from '../ui/icon.js';
import { useLoaded } from '../ui/use-loaded.js';
import { OutsideLink } from './markdown.js';

/** Inline images are shown and other inline files can be saved. An outside URL is only ever a link. */
export function Attachment({ part }: { part: MediaPart }): ReactNode {
  const { source } = part;
  const name = nameOf(part);
  if (source.type === 'data' && part.type === 'image' && /^image\/[\w.+-]+$/.test(source.mimeType)) {
    return <img className="thumbnail" src={`data:${source.mimeType};base64,${source.value}`} alt={name} />;
  }
  return (
    <span className="chip">
      <Icon name="file" />
      {source.type === 'data' ? (
        <a href={`data:application/octet-stream;base64,${source.value}`} download={name}>
          {name}
        </a>
      ) : (
        <OutsideLink href={source.value}>{name}</OutsideLink>
      )}
    </span>
  );
}

type Carrier = Pick<UserMessage, 'id' | 'content'>;

/** A message's media, with the data of any part that the server left out of its snapshot. */
export function loadMedia({ client, threadId }: Conversation, { id, content }: Carrier): Promise<MediaPart[]> {
  const load = async (part: MediaPart, index: number): Promise<MediaPart> =>
    isKeptOnServer(part, id, index)
      ? { ...part, source: await inlineSource(await client.attachment(threadId, id, index)) }
      : part;
  return Promise.all(partsOf(content).flatMap((part, index) => (part.type === 'text' ? [] : load(part, index))));
}

export function Attachments({ message }: { message: Carrier }): ReactNode {
  return partsOf(message.content).some(({ type }) => type !== 'text') && <MediaList message={message} />;
}

function MediaList({ message }: { message: Carrier }): ReactNode {
  const conversation = useConversation();
  // Keyed by id: each run copies the messages, and the files should not be fetched again for that.
  // oxlint-disable-next-line react-hooks/exhaustive-deps
  const { value, problem } = useLoaded(useCallback(() => loadMedia(conversation, message), [conversation, message.id]));
  return (
    <div className="attachments">
      {value?.map((part, index) => (
        <Attachment key={index} part={part} />
      ))}
      {problem && <span className="chip">Attachments could not be loaded: {problem}</span>}
    </div>
  );
}
