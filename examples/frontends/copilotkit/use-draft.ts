import { useEffect, useState, type Dispatch, type SetStateAction } from 'react';

/** What the user has typed in a thread. It outlasts a reload and a visit to another thread, and goes on sign-out. */
export function useDraft(threadId: string): [string, Dispatch<SetStateAction<string>>] {
  const key = `draft.${threadId}`;
  const [draft, setDraft] = useState(() => sessionStorage.getItem(key) ?? '');
  useEffect(() => (draft ? sessionStorage.setItem(key, draft) : sessionStorage.removeItem(key)), [key, draft]);
  return [draft, setDraft];
}
