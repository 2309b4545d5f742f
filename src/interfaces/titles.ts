import type { Message } from '@ag-ui/core';
import type { AguiUser } from './user.js';

/** A thread's first answered turn. */
export interface TitleRequest {
  user: AguiUser;
  agent: string;
  threadId: string;
  /** What the user wrote, after the interceptors. */
  text: string;
  /** The turn as a client reads it. Large attachments are links. */
  messages: Message[];
  /** Aborted after a minute, or when the app shuts down. */
  signal: AbortSignal;
}

/** Returns the thread's title, or nothing to keep the one that it has. */
export type AguiTitleWriter = (request: TitleRequest) => string | null | undefined | Promise<string | null | undefined>;
