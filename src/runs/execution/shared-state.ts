import { EventType, type AGUIEvent, type JsonPatch } from '@ag-ui/core';
import jsonPatch from 'fast-json-patch';
import type { AguiState } from '../../agents/run.js';
import { cleanEvent } from '../../protocol/clean-event.js';
import { isRecord, jsonCopy } from '../../protocol/json.js';
import { StateDocument } from '../../protocol/state-document.js';

/** The state as the agent sees it, before any interceptor. */
export class SharedState implements AguiState {
  private document: StateDocument;
  private changed = false;
  private exposed?: { value: unknown };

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
    return (this.exposed ??= { value: JSON.parse(this.document.json) }).value as T;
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

    if (state !== current) this.document.replace(state);
    this.document.patch(delta);
    this.expose(state === current ? delta : undefined);
    const isFirst = !this.changed || state !== current;
    this.changed = true;
    this.emit(
      isFirst
        ? { type: EventType.STATE_SNAPSHOT, snapshot: this.document.value }
        : { type: EventType.STATE_DELTA, delta },
    );
  }

  /** Follows a state event that the agent emitted itself. */
  observe(candidate: AGUIEvent): void {
    const cleaned = cleanEvent(candidate, false);
    if (cleaned.problem !== undefined) return;
    if (cleaned.value.type === EventType.STATE_SNAPSHOT) this.document.replace(cleaned.value.snapshot);
    if (cleaned.value.type === EventType.STATE_DELTA) this.document.patch(cleaned.value.delta);
    this.changed = true;
    this.exposed = undefined;
  }

  /** `get` hands out a copy that the agent may change; a small update refreshes only its keys. */
  private expose(delta: JsonPatch | undefined): void {
    const value = delta && isRecord(this.exposed?.value) ? { ...this.exposed.value } : undefined;
    for (const operation of (value && delta) ?? []) {
      const key = jsonPatch.unescapePathComponent(operation.path.slice(1));
      if (operation.op === 'add') value![key] = jsonCopy(operation.value);
      else delete value![key];
    }
    this.exposed = value && { value };
  }
}
