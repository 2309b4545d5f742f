import type { Interrupt, Message, RunAgentParameters } from '@ag-ui/client';
import type { BranchDetails } from '../../../../src/protocol/views.js';
import type { AguiHttpAgentConfig } from '../agui-http-agent.js';
import type { FrontendTool } from './frontend-tools.js';

export interface AguiConversationConfig extends Omit<AguiHttpAgentConfig, 'transcript' | 'initialMessages'> {
  /** A thread that the server has. Leave it out to start a new one. */
  threadId?: string;
  /** A function is asked each time, for a page whose tools come and go with its components. */
  tools?: FrontendTool[] | (() => FrontendTool[]);
  /** Called before each run. */
  parameters?: () => Pick<RunAgentParameters, 'context' | 'forwardedProps'>;
}

/** What a chat screen shows. Each change makes a new object. */
export interface ConversationSnapshot extends BranchDetails {
  /** `unavailable`: the thread could not be loaded or is gone, and `error` says which. */
  status: 'loading' | 'unavailable' | 'idle' | 'running';
  /** The server has the thread, so its id can go into the page's address. */
  stored: boolean;
  /** The connection of a live run has dropped, and is being tried again. */
  reconnecting: boolean;
  /** A background run waits for a worker or for its time. Its messages appear once it has begun. */
  queued: boolean;
  messages: Message[];
  state: unknown;
  interrupts: Interrupt[];
  /** Why the last request was refused or lost. The error of a run that failed is in its turn. */
  error?: Error;
}
