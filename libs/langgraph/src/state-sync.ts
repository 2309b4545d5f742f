import { isDeepStrictEqual } from 'node:util';
import { Overwrite } from '@langchain/langgraph';
import type { AguiState } from '../../../src/index.js';
import { jsonCopy } from '../../adapter/src/index.js';
import { hasReducer, type Graph } from './internals.js';

/** Keeps the chosen keys of a graph's state and the shared state alike. */
export class StateSync {
  /** Only what the graph changes is published, so that it does not undo a tool's update of the shared state. */
  readonly last = new Map<string, unknown>();

  constructor(
    private readonly keys: string[],
    private readonly graph: Graph,
    private readonly shared: AguiState,
  ) {
    const unknown = keys.find((key) => key === 'messages' || !Object.hasOwn(graph.channels, key));
    if (unknown) throw new Error(`stateKeys names "${unknown}". Name keys of the graph's state, other than messages.`);
  }

  /** The shared values that differ from the graph's, as an update that replaces them even where a reducer would merge. */
  async update(read: () => Promise<Record<string, unknown>>): Promise<Record<string, unknown>> {
    const shared = this.shared.get() ?? {};
    const present = this.keys.filter((key) => shared[key] !== undefined);
    if (present.length === 0) return {};
    const values = await read();
    for (const key of present) this.last.set(key, asJson(shared[key]));
    return Object.fromEntries(
      present
        .filter((key) => !isDeepStrictEqual(asJson(values[key]), this.last.get(key)))
        .map((key) => {
          const reduces = hasReducer(this.graph.channels[key]);
          return [key, reduces ? new Overwrite(asJson(shared[key])) : asJson(shared[key])];
        }),
    );
  }

  publish(values: Record<string, unknown>): void {
    const changed = this.keys
      .filter((key) => key in values)
      .map((key) => [key, asJson(values[key])] as const)
      .filter(([key, value]) => !isDeepStrictEqual(value, this.last.get(key)));
    for (const [key, value] of changed) this.last.set(key, value);
    if (changed.length > 0) this.shared.update(Object.fromEntries(changed));
  }
}

const asJson = (value: unknown): unknown => (value === undefined ? undefined : jsonCopy(value));
