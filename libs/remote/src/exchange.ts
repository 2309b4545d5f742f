import type { RunAgentInput } from '@ag-ui/core';
import type { RemoteLimits } from './options.js';

/** After its closing event, a remote has this long to tidy up and end its stream before we hang up. */
export const lingerMs = 1_000;

/** One request to the remote. */
export interface Exchange {
  readonly input: RunAgentInput;
  readonly limits: RemoteLimits;
  readonly signal: AbortSignal;
  /** Takes an unchecked event and says whether it closed the run. A throw fails the exchange. */
  readonly receive: (event: unknown) => boolean;
}
