import type { Interrupt } from '@ag-ui/client';
import type { CallView } from 'nestjs-agui/client';
import type { LogRow } from './event-log.js';
import type { FrontendCall } from './frontend-calls.js';
import type { Box } from './outbox.js';
import type { Problem } from './problems.js';
import type { Turn } from './turns.js';

/** All that the page shows of one thread. */
export interface ConversationView {
  /** `gone`: the server has no such thread for this user. `unavailable`: the thread could not be loaded. */
  phase: 'loading' | 'unavailable' | 'gone' | 'idle' | 'running';
  /** Whether the server has this thread yet. */
  stored: boolean;
  reconnecting: boolean;
  turns: Turn[];
  calls: CallView[];
  state: unknown;
  interrupts: Interrupt[];
  frontendCall?: FrontendCall;
  /** The run that the shown branch ends with, unless that is the newest. */
  olderBranch?: string;
  box: Box;
  log: LogRow[];
  /** Why the last request was refused or lost. */
  problem?: Problem;
}
