import type { AdapterContext } from '../interfaces/adapter.js';
import type { AguiRun } from '../interfaces/run.js';

/** The same options for every run, or a function that makes them for each. */
export type PerRun<T> = T | ((run: AguiRun) => T | Promise<T>);

/** The `options` of `@AguiAgent` for this run. */
export async function runOptions<T extends object>(context: AdapterContext<unknown, PerRun<T>>): Promise<Partial<T>> {
  const { options = {}, run } = context;
  return typeof options === 'function' ? options(run) : options;
}
