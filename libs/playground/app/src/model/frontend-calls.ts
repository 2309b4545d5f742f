import type { FrontendTool } from 'nestjs-agui/client';
import { GET_LOCAL_TIME, offeredTools } from './settings.js';

/** A call of a frontend tool that waits for the user to give its result. */
export interface FrontendCall {
  id: string;
  name: string;
  args: unknown;
  succeed(result: unknown): void;
  fail(message: string): void;
}

/** The tools on offer. `show` gets each call that needs the user, and undefined once that has ended. */
export function frontendTools(
  isPending: (toolCallId: string) => Promise<boolean>,
  show: (call: FrontendCall | undefined) => void,
): FrontendTool[] {
  return offeredTools().map((tool) => ({
    ...tool,
    // They only read or ask, so one that a reload has cut off can start again.
    idempotent: true,
    execute: async (args, { toolCallId: id, signal }) => {
      if (tool.name === GET_LOCAL_TIME.name) return localTime();
      // One tab at a time runs a call, so another may have answered while this one waited. Then no result is sent.
      if (!(await isPending(id).catch(() => true))) return undefined;
      signal.throwIfAborted();
      const answered = new Promise((succeed, reject) => {
        const fail = (message: string): void => reject(new Error(message));
        signal.addEventListener('abort', () => fail('The user moved on.'));
        show({ id, name: tool.name, args, succeed, fail });
      });
      return answered.finally(() => show(undefined));
    },
  }));
}

function localTime(): object {
  const now = new Date();
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  return { localTime: now.toLocaleString(), timeZone, utc: now.toISOString() };
}
