import type { ChunkType } from '@mastra/core/stream';
import { adapterError, endingError } from '../../adapter/src/index.js';
import { endingBehind, stepReason, STRUCTURING } from './internals.js';

/** The error that a chunk ends its agent's run with, if any. */
export function failureIn(chunk: ChunkType): unknown {
  const tripwire = tripwireIn(chunk);
  if (tripwire) return isBlock(chunk) ? adapterError('guardrail', tripwire.reason) : new Error(tripwire.reason);
  if (chunk.type === 'step-finish')
    return endingError(chunk.payload.stepResult.reason, chunk.payload.stepResult.rawReason);
  if (chunk.type !== 'error') return undefined;
  const { error } = chunk.payload;
  if ((error as Error | undefined)?.name === 'MastraTimeoutError') return adapterError('agent_timeout', error);
  const ending = endingBehind(error);
  return (ending && endingError(ending.reason, ending.rawReason)) ?? error;
}

/** A processor has blocked something. A structuring model that fails uses a tripwire too, but blocks nothing. */
export function isBlock(chunk: ChunkType): boolean {
  const tripwire = tripwireIn(chunk);
  return tripwire !== undefined && tripwire.processorId !== STRUCTURING;
}

/** Mastra tells of a tripwire in a chunk of its own, or only as the ending of a step. */
function tripwireIn(chunk: ChunkType): { reason?: string; processorId?: string } | undefined {
  if (chunk.type === 'tripwire') return chunk.payload;
  if (chunk.type !== 'step-finish' || stepReason(chunk.payload) !== 'tripwire') return undefined;
  return chunk.payload.output.steps?.at(-1)?.tripwire ?? {};
}
