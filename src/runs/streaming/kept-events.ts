import type { AGUIEvent } from '@ag-ui/core';
import { continuedIn } from '../../protocol/attempts.js';
import type { AguiFrame } from '../../protocol/frame.js';
import { OpenSpans } from '../../protocol/open-spans.js';
import type { Checkpoint } from '../../sessions/durable.js';
import type { AbandonedRun } from '../../sessions/run.store.js';
import type { SessionRepository } from '../../sessions/session.repository.js';
import { framesAfter } from '../active/journal.js';

/** The last of a run's events that only say what its input holds. */
export function endOfOpening({ resentEvents = 0 }: AbandonedRun['input']): number {
  return 1 + resentEvents;
}

/** Reads the journal of a run that this replica has taken over, piece by piece, and keeps the lease meanwhile. */
export async function* journalOf(
  { journal, runs }: SessionRepository,
  { lease, input }: AbandonedRun,
  leaseMs: number,
): AsyncIterable<AguiFrame> {
  let after = endOfOpening(input);
  for (let renewedAt = performance.now(); ;) {
    const chunks = (await journal.read(lease, after))?.chunks ?? [];
    if (!chunks.length) return;
    for (const chunk of chunks) {
      yield* framesAfter(chunk, after);
      after = chunk.lastEvent;
    }
    if (performance.now() - renewedAt < leaseMs / 4) continue;
    renewedAt = performance.now();
    await runs.renew(lease);
  }
}

/** Makes one well-formed stream of a run's attempts, without what a later one took back. */
export class KeptEvents {
  readonly spans = new OpenSpans();

  constructor(private readonly dropped: Checkpoint['dropped'] = []) {}

  /** The events that stand for this frame. */
  take({ id, event }: AguiFrame): AGUIEvent[] {
    if (this.dropped.some(([after, until]) => id! > after && id! <= until))
      return continuedIn(event) ? this.spans.close() : [];
    this.spans.apply(event);
    return [event];
  }
}
