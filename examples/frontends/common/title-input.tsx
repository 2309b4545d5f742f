import { X } from 'lucide-react';
import type { KeyboardEvent, ReactElement } from 'react';
import { IconButton } from './icon-button';

interface TitleInputProps {
  title?: string;
  /** Resolves to whether the server took the title. If not, the input stays open. */
  onRename: (title: string) => Promise<boolean>;
  onEnd: () => void;
}

/** A row of the thread list while it is renamed. */
export function TitleInput({ title, onRename, onEnd }: TitleInputProps): ReactElement {
  async function onKeyDown(event: KeyboardEvent<HTMLInputElement>): Promise<void> {
    if (event.nativeEvent.isComposing || (event.key !== 'Enter' && event.key !== 'Escape')) return;
    // Escape would also close the drawer.
    event.preventDefault();
    if (event.key === 'Escape' || (await onRename(event.currentTarget.value.trim()))) onEnd();
  }

  return (
    <div className="thread-row">
      <input
        className="thread-title"
        aria-label="Title"
        defaultValue={title}
        autoFocus
        onKeyDown={(event) => void onKeyDown(event)}
      />
      <IconButton label="Keep the title" icon={X} onClick={onEnd} />
    </div>
  );
}
