import { metrics } from '@opentelemetry/api';
import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics';
import { AguiTelemetry } from 'nestjs-agui/opentelemetry';
import { scriptedAgent } from '../support/scripted-agent.js';
import { alice, startWorkers } from './support.js';

class Reader extends MetricReader {
  async onShutdown() {}
  async onForceFlush() {}
}

test("OpenTelemetry shows the queue's depth and age, without the runs that are not due", async () => {
  const reader = new Reader();
  metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }));
  const providers = [scriptedAgent().provider];
  const app = await startWorkers({ providers, options: { interceptors: [AguiTelemetry] }, workers: { work: false } });
  for (const at of [undefined, undefined, new Date(Date.now() + 3_600_000)])
    await app.workers.start(alice, 'agent', 'go', { at });
  const [scope] = (await reader.collect()).resourceMetrics.scopeMetrics;
  await app.close();
  metrics.disable();
  const values = Object.fromEntries(
    scope.metrics.map(({ descriptor, dataPoints }) => [descriptor.name, dataPoints[0].value]),
  );
  expect(values['agui.queue.depth']).toBe(2);
  expect(values['agui.queue.age']).toBeGreaterThan(0);
});
