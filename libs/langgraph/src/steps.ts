import { EventType } from '@ag-ui/core';
import type { Emit } from '../../../src/index.js';

/** A node can run several times at once, but a step cannot be open twice: the runs share one step. */
export class Steps {
  private readonly running = new Map<string, number>();

  constructor(private readonly emit: Emit) {}

  start(stepName: string, subagentRunId?: string): void {
    if (this.count(stepName, subagentRunId, 1) === 1)
      this.emit({ type: EventType.STEP_STARTED, stepName, subagentRunId });
  }

  finish(stepName: string, subagentRunId?: string): void {
    if (this.count(stepName, subagentRunId, -1) === 0)
      this.emit({ type: EventType.STEP_FINISHED, stepName, subagentRunId });
  }

  private count(stepName: string, subagentRunId: string | undefined, change: number): number {
    const key = `${subagentRunId ?? ''}/${stepName}`;
    const count = (this.running.get(key) ?? 0) + change;
    this.running.set(key, count);
    return count;
  }
}
