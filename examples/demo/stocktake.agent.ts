import { setTimeout } from 'node:timers/promises';
import { AguiAgent, type AguiRun } from 'nestjs-agui';

const DEFAULT_AISLES = 30;
const AISLE_MS = 1000;

/** A long job. Stop the demo while it runs and start it again: it goes on with the next aisle. */
@AguiAgent({ name: 'stocktake', description: 'A long job that survives a restart', durable: true })
export class StocktakeAgent {
  async *run(run: AguiRun): AsyncIterable<string> {
    const aisles = Number(/\d+/.exec(run.text)?.[0] ?? DEFAULT_AISLES);
    // The state belongs to the thread, so it may hold the count of an earlier run.
    const { stocktake } = run.state.get<{ stocktake?: { runId: string; counted: number } }>();
    for (let aisle = stocktake?.runId === run.runId ? stocktake.counted + 1 : 1; aisle <= aisles; aisle++) {
      await setTimeout(AISLE_MS, undefined, { signal: run.signal });
      yield `Counted aisle ${aisle} of ${aisles}.`;
      run.state.update({ stocktake: { runId: run.runId, counted: aisle } });
      await run.checkpoint();
    }
    yield run.attempt > 1 ? `The stocktake is done, in ${run.attempt} attempts.` : 'The stocktake is done.';
  }
}
