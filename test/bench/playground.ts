import { AguiAgent, type AguiRun } from 'nestjs-agui';
import { AguiPlaygroundModule } from 'nestjs-agui/playground';
import { mkdtemp, rm } from 'node:fs/promises';
import { availableParallelism, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Browser, Page } from 'playwright-core';
import { launchBrowser, openPage } from '../browser/support/browser.js';
import { startApp } from '../support/app.js';

// Opens, scrolls and streams into a 1,000-message thread, beside a 20-message one, in headless Chromium.
// It measures the built package: npm run build && npm run bench:playground

const THREAD_SIZES = [20, 1000];
const ROUNDS = 5;
const DELTAS = 600;
const DELTA_GAP_MS = 5;
const SCROLL_PX_PER_FRAME = 300;
const ANSWER = `Your order **shipped** today, and the [carrier](https://example.com) expects it on Tuesday.

- One \`keyboard\`, in the first parcel
- Two cables, in the second

| Parcel | Weight |
| --- | --: |
| First | 1.2 kg |

`;

@AguiAgent({ name: 'writer' })
class WriterAgent {
  async *run({ text }: AguiRun): AsyncIterable<string> {
    if (text !== 'stream') return yield `${ANSWER}That answers ${text}.`;
    const words = ANSWER.split(/(?<= )/);
    for (let index = 0; index < DELTAS; index++) yield await sleep(DELTA_GAP_MS, words[index % words.length]);
  }
}

type Figures = Record<string, number>;

function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)];
}

/** Runs `action` while the page records the time between its frames. */
async function frames(page: Page, name: string, action: () => Promise<unknown>): Promise<Figures> {
  const recording = await page.evaluateHandle(() => {
    const state = { times: [] as number[], on: true };
    const tick = (time: number): unknown => state.on && state.times.push(time) && requestAnimationFrame(tick);
    requestAnimationFrame(tick);
    return state;
  });
  const devtools = await page.context().newCDPSession(page);
  await devtools.send('Performance.enable', { timeDomain: 'threadTicks' });
  await action();
  const { metrics } = await devtools.send('Performance.getMetrics');
  await devtools.detach();
  const { times } = await recording.evaluate((state) => Object.assign(state, { on: false }));
  const gaps = times.slice(1).map((time, index) => time - times[index]);
  return {
    [`${name}: median frame`]: percentile(gaps, 0.5),
    [`${name}: 95th percentile`]: percentile(gaps, 0.95),
    [`${name}: longest frame`]: percentile(gaps, 1),
    [`${name}: main-thread CPU per frame`]:
      (metrics.find((metric) => metric.name === 'TaskDuration')!.value * 1000) / gaps.length,
  };
}

async function measure(browser: Browser, origin: string, size: number, threadId: string): Promise<Figures> {
  const { page, problems } = await openPage(browser, { viewport: { width: 1360, height: 860 } });
  await page.goto(`${origin}/agui-playground`);
  await page.getByLabel('Bearer token').fill('alice');
  await page.keyboard.press('Enter');
  await page.getByLabel('Message', { exact: true }).waitFor();

  const open = await page.evaluate(async (id) => {
    const start = performance.now();
    location.hash = `agent=writer&thread=${id}`;
    while (!document.querySelector('.said')) await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    return performance.now() - start;
  }, threadId);

  const scroll = await frames(page, 'Scroll to the first message', () =>
    page.evaluate(
      async ([turns, step]) => {
        const scroller = document.querySelector('.transcript .scroller')!;
        const atTop = (): boolean => scroller.scrollHeight + scroller.scrollTop <= scroller.clientHeight + 1;
        while (!atTop() || scroller.getElementsByTagName('article').length < turns) {
          scroller.scrollBy(0, -step);
          await new Promise(requestAnimationFrame);
        }
      },
      [size / 2, SCROLL_PX_PER_FRAME],
    ),
  );

  // Every turn is drawn by now, which is the worst case. Waiting inside the page keeps Playwright's queries out of it.
  await page.locator('#composer').fill('stream');
  const stream = await frames(page, 'Stream', () =>
    page.evaluate(async () => {
      const form = document.querySelector<HTMLFormElement>('.composer')!;
      form.requestSubmit();
      for (const label of ['Stop', 'Send']) {
        while (!form.querySelector(`[aria-label=${label}]`)) await new Promise(requestAnimationFrame);
      }
    }),
  );
  await page.close();
  if (problems.length > 0) throw new Error(problems.join('\n'));
  return { Open: open, ...scroll, ...stream };
}

const embedded = await mkdtemp(join(tmpdir(), 'agui-bench-'));
const app = await startApp({
  database: { embedded },
  providers: [WriterAgent],
  imports: [AguiPlaygroundModule.forRoot()],
});
const browser = await launchBrowser();
try {
  const rounds: Record<number, Figures[]> = {};
  for (const size of THREAD_SIZES) {
    rounds[size] = [];
    for (let turn = 1; turn <= size / 2; turn++) {
      const messages = [{ id: `m${turn}`, role: 'user' as const, content: `question ${turn}` }];
      await app.run('writer', { threadId: `thread-${size}`, messages });
    }
  }
  for (let round = 0; round < ROUNDS; round++) {
    for (const size of THREAD_SIZES) rounds[size].push(await measure(browser, app.origin, size, `thread-${size}`));
  }

  const medians = (name: string): Figures =>
    Object.fromEntries(
      THREAD_SIZES.map((size) => [
        `${size} messages`,
        Number(
          percentile(
            rounds[size].map((figures) => figures[name]),
            0.5,
          ).toFixed(1),
        ),
      ]),
    );
  console.log(
    `Milliseconds, median of ${ROUNDS} rounds. Chromium ${browser.version()}, ${availableParallelism()} cores, load ${loadavg()[0].toFixed(1)}.`,
  );
  console.table(Object.fromEntries(Object.keys(rounds[THREAD_SIZES[0]][0]).map((name) => [name, medians(name)])));
} finally {
  await browser.close();
  await app.close();
  await rm(embedded, { recursive: true });
}
