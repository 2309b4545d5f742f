import type { Interrupt } from '@ag-ui/client';
import { useId, type ReactNode } from 'react';
import { formatMoment } from '../model/format.js';
import { Form } from '../ui/form.js';
import { Icon, type IconName } from '../ui/icon.js';

export type Request = Pick<Interrupt, 'message' | 'expiresAt'>;

interface PromptCardProps {
  icon: IconName;
  title: string;
  /** The tool that the prompt is about. */
  subject?: string;
  request?: Request;
  onSubmit: () => unknown;
  children: ReactNode;
}

export function PromptCard({ icon, title, subject, request, onSubmit, children }: PromptCardProps): ReactNode {
  const heading = useId();
  return (
    <Form className="prompt" aria-labelledby={heading} onSubmit={onSubmit}>
      <header>
        <Icon name={icon} />
        <h2 id={heading}>
          {title} {subject && <code>{subject}</code>}
        </h2>
        {request?.expiresAt && <small>Expires {formatMoment(request.expiresAt)}</small>}
      </header>
      {request?.message && <p dir="auto">{request.message}</p>}
      {children}
    </Form>
  );
}
