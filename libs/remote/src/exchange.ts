import type { RunAgentInput } from '@ag-ui/core';
import type { RemoteLimits } from './options.js';

/** One request to the remote. */
export interface Exchange {
  readonly input: RunAgentInput;
  readonly limits: RemoteLimits;
  readonly signal: AbortSignal;
  /** Takes an unchecked event and says whether it closed the run. A throw fails the exchange. */
  readonly receive: (event: unknown) => boolean;
}
