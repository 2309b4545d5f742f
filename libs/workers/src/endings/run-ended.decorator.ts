import type { Interrupt } from '@ag-ui/core';
import { SetMetadata } from '@nestjs/common';
import type { AguiUser, RunEnding } from '../../../../src/index.js';

export const RUN_ENDED_METADATA = 'agui:run-ended';

export interface AguiRunEnded extends RunEnding {
  /** The same for each delivery of this ending, and for no other. */
  id: string;
  /** From `loadUser`. If that finds nobody, it has only its id and tenant. */
  user: AguiUser;
  threadId: string;
  runId: string;
  agent: string;
  /** What the run ended waiting for. */
  interrupts: Interrupt[];
  /** The typed value that the run finished with. */
  result?: unknown;
}

/** Calls a provider's method with an `AguiRunEnded` after each run's commit, and again for as long as it throws. */
export function OnAguiRunEnded(): MethodDecorator {
  return SetMetadata(RUN_ENDED_METADATA, true);
}
