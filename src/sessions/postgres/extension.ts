import type { Columns } from './batch.js';

/** More columns for a statement, and the step that stores them. */
export interface Extension<T> {
  columns: Columns<T>;
  step: string;
  /** More columns of a new thread, and their values. Each starts with a comma. */
  ofThread?: MoreColumns;
  ofRun?: MoreColumns;
  /** A join that the item `g` must have a row in for its run to begin on the stored thread `t`. */
  condition?: string;
}

interface MoreColumns {
  names: string;
  values: string;
}

export function combined<T>(extensions: Extension<T>[]): Extension<T> {
  return extensions.reduce<Extension<T>>(
    (all, one) => ({
      ...all,
      ...one,
      columns: { ...all.columns, ...one.columns },
      step: all.step + one.step,
      condition: (all.condition ?? '') + (one.condition ?? ''),
      ofRun: joined(all.ofRun, one.ofRun),
    }),
    NOTHING_MORE,
  );
}

function joined(first?: MoreColumns, second?: MoreColumns): MoreColumns | undefined {
  return first && second
    ? { names: first.names + second.names, values: first.values + second.values }
    : (first ?? second);
}

export const NOTHING_MORE = { columns: {}, step: '' };
