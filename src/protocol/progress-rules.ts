import { randomUUID } from 'node:crypto';
import {
  EventType,
  type ActivityDeltaEvent,
  type ActivitySnapshotEvent,
  type AGUIEvent,
  type StepFinishedEvent,
  type StepStartedEvent,
  type SubagentErrorEvent,
  type SubagentFinishedEvent,
  type SubagentStartedEvent,
} from '@ag-ui/core';
import { isRecord } from './json.js';
import type { MessageLog } from './message-log.js';
import { applyPatch } from './patch.js';
import { owned, type IdSpace, type Owner, type Span } from './spans.js';

/** The stream rules for steps, subagents and activities. */
export class ProgressRules {
  private readonly steps = new Map<string, StepFinishedEvent>();
  private readonly subagents = new Map<string, Span>();
  private readonly activities = new Map<string, Span>();

  constructor(
    private readonly ids: IdSpace,
    private readonly log: MessageLog,
    private readonly emit: (event: AGUIEvent) => void,
  ) {}

  ownerOf(subagentRunId: string): string {
    return this.subagents.get(subagentRunId)?.id ?? subagentRunId;
  }

  step(event: StepStartedEvent | StepFinishedEvent): void {
    const { stepName, subagentRunId } = event;
    const key = JSON.stringify([subagentRunId, stepName]);
    if (event.type === EventType.STEP_FINISHED) {
      if (this.steps.delete(key)) this.emit(event);
    } else if (!this.steps.has(key)) {
      this.steps.set(key, owned<StepFinishedEvent>({ type: EventType.STEP_FINISHED, stepName }, subagentRunId));
      this.emit(event);
    }
  }

  startSubagent({ parentSubagentRunId, ...event }: SubagentStartedEvent): void {
    const known = this.subagents.get(event.subagentRunId);
    if (known?.phase === 'open') return;
    const parent: Owner = parentSubagentRunId === undefined ? undefined : this.subagents.get(parentSubagentRunId)?.id;
    const id = known ? randomUUID() : event.subagentRunId;
    this.subagents.set(event.subagentRunId, { id, owner: parent, phase: 'open' });
    this.emit({ ...event, subagentRunId: id, ...(parent !== undefined && { parentSubagentRunId: parent }) });
  }

  endSubagent(event: SubagentFinishedEvent | SubagentErrorEvent): void {
    const subagent = this.subagents.get(event.subagentRunId);
    if (subagent?.phase !== 'open') return;
    subagent.phase = 'closed';
    this.emit({ ...event, subagentRunId: subagent.id });
  }

  activity(event: ActivitySnapshotEvent | ActivityDeltaEvent): void {
    let span = this.activities.get(event.messageId);
    if (event.type === EventType.ACTIVITY_DELTA) {
      if (!span || !isRecord(applyPatch(this.log.find(span.id)!.content, event.patch))) return;
    } else if (!span) {
      span = { id: this.ids.claim(event.messageId), owner: event.subagentRunId, phase: 'open' };
      this.activities.set(event.messageId, span);
    }
    this.emit(owned({ ...event, messageId: span.id }, span.owner));
  }

  close(ending: 'success' | 'suspended' | 'aborted'): void {
    for (const step of [...this.steps.values()].reverse()) this.step(step);
    for (const subagentRunId of [...this.subagents.keys()].reverse()) {
      this.endSubagent(
        ending === 'aborted'
          ? { type: EventType.SUBAGENT_ERROR, subagentRunId, message: 'The run ended before this subagent finished.' }
          : { type: EventType.SUBAGENT_FINISHED, subagentRunId, outcome: { type: ending } },
      );
    }
  }
}
