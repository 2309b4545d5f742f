import type { ComponentProps, KeyboardEvent, ReactNode } from 'react';

/** A text area in which Enter submits its form and Shift+Enter starts a new line. */
export function MessageBox(props: ComponentProps<'textarea'>): ReactNode {
  return <textarea rows={1} dir="auto" className="message-box" onKeyDown={submitOnEnter} {...props} />;
}

function submitOnEnter(event: KeyboardEvent<HTMLTextAreaElement>): void {
  // An input method uses Enter to accept a candidate.
  if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return;
  event.preventDefault();
  event.currentTarget.form?.requestSubmit();
}
