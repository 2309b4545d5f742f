import type { AguiClient, ThreadList, ThreadSummary } from 'nestjs-agui/client';
import { useCallback, useEffect, useState } from 'react';

export interface ThreadListState {
  threads: ThreadSummary[];
  error?: unknown;
  /** Present while the server has more threads. */
  showMore?: () => void;
  /** Reads all the pages that are shown again. */
  refresh: () => void;
  /** Makes a change on the server, and then shows the new list or why the change failed. */
  change: (request: Promise<unknown>) => Promise<boolean>;
}

export function useThreadList(client: AguiClient, agent: string): ThreadListState {
  const [list, setList] = useState<ThreadList>({ threads: [] });
  const [error, setError] = useState<unknown>();
  const [wanted, setWanted] = useState({ pages: 1 });

  useEffect(() => {
    let isCurrent = true;
    const show = (read: ThreadList): void => {
      setList(read);
      setError(undefined);
    };
    readPages(client, agent, wanted.pages).then(
      (read) => isCurrent && show(read),
      (cause: unknown) => isCurrent && setError(cause),
    );
    return () => {
      isCurrent = false;
    };
  }, [client, agent, wanted]);

  const refresh = useCallback(() => setWanted((last) => ({ ...last })), []);
  const showMore = (): void => setWanted(({ pages }) => ({ pages: pages + 1 }));

  async function change(request: Promise<unknown>): Promise<boolean> {
    try {
      await request;
      refresh();
      return true;
    } catch (cause) {
      setError(cause);
      return false;
    }
  }

  return { threads: list.threads, error, showMore: list.nextCursor ? showMore : undefined, refresh, change };
}

async function readPages(client: AguiClient, agent: string, pages: number, cursor?: string): Promise<ThreadList> {
  const page = await client.listThreads({ agent, limit: 30, cursor });
  if (pages === 1 || !page.nextCursor) return page;
  const rest = await readPages(client, agent, pages - 1, page.nextCursor);
  return { ...rest, threads: [...page.threads, ...rest.threads] };
}
