import type { JsonPatch, StateSnapshotEvent } from '@ag-ui/core';
import { refusal } from './errors.js';
import { applyPatch, setKeys } from './patch.js';
import { unreadState } from './state-snapshot.js';

export const EMPTY_STATE = '{}';

export function checkStateSize(json: string, limit: number): number {
  const bytes = Buffer.byteLength(json);
  if (bytes > limit) throw refusal('limit_exceeded', `state: larger than limits.stateBytes (${limit}).`);
  return bytes;
}

/** Shared state under its size limit. It is parsed and serialised only when needed, since it can be large. */
export class StateDocument {
  private parsed: unknown;
  /** An upper bound, which spares a small patch the cost of measuring the whole state. */
  private bytesAtMost?: number;

  constructor(
    private serialised: string | undefined,
    private readonly limit: number,
  ) {}

  get value(): unknown {
    if (this.parsed === undefined) this.parsed = JSON.parse(this.serialised!);
    return this.parsed;
  }

  get json(): string {
    return (this.serialised ??= JSON.stringify(this.parsed));
  }

  replace(event: StateSnapshotEvent): void {
    const json = unreadState(event) ?? JSON.stringify(event.snapshot);
    this.bytesAtMost = checkStateSize(json, this.limit);
    this.serialised = json;
    this.parsed = undefined;
  }

  /** Returns false, and changes nothing, if the patch does not apply. */
  patch(patch: JsonPatch): boolean {
    const bound = (this.bytesAtMost ?? Buffer.byteLength(this.json)) + Buffer.byteLength(JSON.stringify(patch));
    const measure = bound > this.limit || patch.some(({ op }) => op === 'copy');
    const patched = (!measure && setKeys(this.value, patch)) || applyPatch(this.value, patch);
    if (patched === undefined) return false;
    this.bytesAtMost = measure ? checkStateSize(JSON.stringify(patched), this.limit) : bound;
    this.parsed = patched;
    this.serialised = undefined;
    return true;
  }
}
