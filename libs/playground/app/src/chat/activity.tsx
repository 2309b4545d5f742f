import type { ActivityMessage } from '@ag-ui/client';
import { ContentPartSchema } from '@ag-ui/core/schemas';
import type { ReactNode } from 'react';
import { z } from 'zod/v4';
import { Disclosure } from '../ui/disclosure.js';
import { Fields } from '../ui/fields.js';
import { Icon } from '../ui/icon.js';
import { Attachment } from './attachment.js';
import { OutsideLink } from './markdown.js';

const CITATIONS = z.array(z.object({ url: z.string(), title: z.string(), quote: z.string() }).partial());

/** Adapters send sources and generated files as activities. An agent's own can have any type and content. */
export function Activity({ message: { activityType, content } }: { message: ActivityMessage }): ReactNode {
  const citations = activityType === 'citations' && CITATIONS.safeParse(content.citations).data;
  if (citations) return <Sources citations={citations} />;

  const part = activityType === 'file' && ContentPartSchema.safeParse(content.part).data;
  if (part && part.type !== 'text') {
    return (
      <div className="attachments">
        <Attachment part={part} />
      </div>
    );
  }

  const summary = (
    <>
      <Icon name="activity" />
      <span className="name">{activityType}</span>
      <span className="preview">Activity</span>
    </>
  );
  return (
    <Disclosure className="card activity" summary={summary} open>
      {() => <Fields value={content} />}
    </Disclosure>
  );
}

function Sources({ citations }: { citations: z.infer<typeof CITATIONS> }): ReactNode {
  return (
    <ol className="sources" aria-label="Sources">
      {citations.map(({ url, title, quote }, index) => (
        <li key={index} dir="auto">
          <OutsideLink href={url}>{title || url || 'Source'}</OutsideLink> {quote && <q>{quote}</q>}
        </li>
      ))}
    </ol>
  );
}
