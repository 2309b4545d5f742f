import type { BatchObservableResult, Meter } from '@opentelemetry/api';
import type { AguiService } from '../../../src/index.js';

/** Reports the workers' queue at each collection, if the app has one. Returns what ends that. */
export function observeQueue(meter: Meter, agui: AguiService): () => void {
  const depth = meter.createObservableGauge('agui.queue.depth', { unit: '{run}' });
  const age = meter.createObservableGauge('agui.queue.age', { unit: 's' });
  const observe = async (result: BatchObservableResult): Promise<void> => {
    const { queue } = await agui.health();
    if (!queue) return;
    result.observe(depth, queue.depth);
    result.observe(age, queue.oldestMs / 1000);
  };
  meter.addBatchObservableCallback(observe, [depth, age]);
  return () => meter.removeBatchObservableCallback(observe, [depth, age]);
}
