import type { ToolMessage } from '@ag-ui/client';

/** The fields of the tool message that answers a call. */
export type ToolOutcome = { content: string } & Pick<ToolMessage, 'error'>;

export interface RunToolOptions {
  /** The tool may run again if a reload cut it off, or if the tab that ran it is gone. */
  idempotent?: boolean;
  /** Once it is aborted, a rejection of `execute` is passed on, and does not become the call's result. */
  signal?: AbortSignal;
}

const PREFIX = 'nestjs-agui.tool.';
const KEEP_MS = 30 * 24 * 60 * 60_000;
// A write to localStorage reaches other tabs a moment later, and a lock can overtake it.
const HANDOVER_MS = 1000;
const UNKNOWN = 'Outcome unknown: the page was closed while this tool ran, so it may have taken effect.';

/**
 * Runs a frontend tool at most once for a key, over reloads and over the tabs of one browser.
 * Every tab can see that the call has started. Its result stays with the tab that ran it, and goes when that closes.
 */
export function runToolOnce(key: string, execute: () => unknown, options: RunToolOptions = {}): Promise<ToolOutcome> {
  const name = PREFIX + key;
  // Node has no tabs, and a page on plain HTTP has no locks.
  const locks = globalThis.window?.navigator.locks;
  if (!locks) return runUnlessStarted(name, execute, options);
  return new Promise((resolve, reject) => {
    const holdLock = async (): Promise<void> => {
      await runUnlessStarted(name, execute, options).then(resolve, reject);
      await new Promise((release) => setTimeout(release, HANDOVER_MS));
    };
    locks.request(name, { signal: options.signal }, holdLock).catch(reject);
  });
}

async function runUnlessStarted(name: string, execute: () => unknown, options: RunToolOptions): Promise<ToolOutcome> {
  const saved = withStorage(() => window.sessionStorage.getItem(name));
  if (saved) return JSON.parse(saved) as ToolOutcome;
  if (!options.idempotent) {
    if (withStorage(() => window.localStorage.getItem(name))) return { content: UNKNOWN, error: UNKNOWN };
    withStorage(() => markStarted(window.localStorage, name));
  }
  const outcome = await outcomeOf(execute, options.signal);
  withStorage(() => window.sessionStorage.setItem(name, JSON.stringify(outcome)));
  return outcome;
}

async function outcomeOf(execute: () => unknown, signal: AbortSignal | undefined): Promise<ToolOutcome> {
  try {
    const value = await execute();
    return { content: typeof value === 'string' ? value : (JSON.stringify(value) ?? 'Done.') };
  } catch (error) {
    signal?.throwIfAborted();
    const message = error instanceof Error ? error.message : String(error);
    return { content: message, error: message };
  }
}

function markStarted(storage: Storage, name: string): void {
  for (const [key, startedAt] of Object.entries(storage)) {
    if (key.startsWith(PREFIX) && Number(startedAt) < Date.now() - KEEP_MS) storage.removeItem(key);
  }
  storage.setItem(name, String(Date.now()));
}

/** Storage can be absent, blocked or full. The tool must run all the same. */
function withStorage<T>(use: () => T): T | undefined {
  try {
    return use();
  } catch {
    return undefined;
  }
}
