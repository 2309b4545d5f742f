import type { Interrupt } from '@ag-ui/client';
import { useId, type ReactNode } from 'react';
import { Form } from '../ui/form.js';
import { Icon, type IconName } from '../ui/icon.js';

interface PromptCardProps {
  icon: IconName;
  title: string;
  /** The tool that the prompt is about. */
  subject?: string;
  interrupt?: Interrupt;
  onSubmit: () => void;
  children: ReactNode;
}

export function PromptCard({ icon, title, subject, interrupt, onSubmit, children }: PromptCardProps): ReactNode {
  const heading = useId();
  const expiry = interrupt?.expiresAt && new Date(interrupt.expiresAt);
  return (
    <Form className="prompt" aria-labelledby={heading} onSubmit={onSubmit}>
      <header>
        <Icon name={icon} />
        <h2 id={heading}>
          {title} {subject && <code>{subject}</code>}
        </h2>
        {expiry && <small>Expires {expiry.toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' })}</small>}
      </header>
      {interrupt?.message && <p dir="auto">{interrupt.message}</p>}
      {children}
    </Form>
  );
}
