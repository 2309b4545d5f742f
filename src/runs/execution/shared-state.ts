import { EventType, type AGUIEvent, type JsonPatch } from '@ag-ui/core';
import jsonPatch from 'fast-json-patch';
import type { AguiState } from '../../interfaces/run.js';
import { cleanEvent } from '../../protocol/clean-event.js';
import { isRecord } from '../../protocol/json.js';
import { applyPatch } from '../../protocol/patch.js';
import { EMPTY_STATE, StateDocument } from '../../protocol/state-document.js';
import { stateSnapshot } from '../../protocol/state-snapshot.js';

/** The state as the agent sees it, before any interceptor. */
export class SharedState implements AguiState {
  private document: StateDocument;
  /** Whether the run has sent a state that a delta can build on. */
  private isSent = false;
  /** What `get` last handed out, which the agent may have changed, and the updates since. */
  private exposed?: { value: unknown; since: JsonPatch };

  constructor(
    json: string,
    private readonly limit: number,
    private readonly emit: (event: AGUIEvent) => void,
  ) {
    this.document = new StateDocument(json, limit);
  }

  get json(): string {
    return this.document.json;
  }

  reset(json: string): void {
    this.document = new StateDocument(json, this.limit);
    this.exposed = undefined;
  }

  get<T>(): T {
    const value: unknown =
      (this.exposed && applyPatch(this.exposed.value, this.exposed.since)) ?? JSON.parse(this.json);
    this.exposed = { value, since: [] };
    return value as T;
  }

  update(keys: Record<string, unknown>): void {
    const current = this.document.value;
    const state = isRecord(current) ? current : {};
    const delta: JsonPatch = [];
    for (const [key, value] of Object.entries(keys)) {
      const json = JSON.stringify(value) as string | undefined;
      if (key === '__proto__' || json === (Object.hasOwn(state, key) ? JSON.stringify(state[key]) : undefined))
        continue;
      const path = `/${jsonPatch.escapePathComponent(key)}`;
      delta.push(json === undefined ? { op: 'remove', path } : { op: 'add', path, value: JSON.parse(json) });
    }
    if (!delta.length) return;

    if (state !== current) this.reset(EMPTY_STATE);
    this.document.patch(delta);
    for (const operation of delta) this.exposed?.since.push(operation);
    if (this.isSent && state === current) this.emit({ type: EventType.STATE_DELTA, delta });
    // Parsed at once, so that the agent's values go through the checks of any other event.
    else this.sendSnapshot({ ...stateSnapshot(this.json) });
  }

  sendSnapshot(event: AGUIEvent = stateSnapshot(this.json)): void {
    this.isSent = true;
    this.emit(event);
  }

  /** Follows a state event that the agent emitted itself. */
  observe(candidate: AGUIEvent): void {
    const cleaned = cleanEvent(candidate, false);
    if (cleaned.problem !== undefined) return;
    if (cleaned.value.type === EventType.STATE_SNAPSHOT) this.document.replace(cleaned.value);
    if (cleaned.value.type === EventType.STATE_DELTA) this.document.patch(cleaned.value.delta);
    this.isSent = true;
    this.exposed = undefined;
  }
}
