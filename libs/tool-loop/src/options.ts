import type { AdapterContext, AguiRun } from '../../../src/index.js';

/** The same options for every run, or a function that makes them for each. */
export type PerRun<T> = T | ((run: AguiRun) => T | Promise<T>);

export async function optionsFor<T extends object>(context: AdapterContext<unknown, PerRun<T>>): Promise<Partial<T>> {
  const { options = {}, run } = context;
  return typeof options === 'function' ? options(run) : options;
}
