import { setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import type { ThreadView } from 'nestjs-agui';
import type { BrowserContext, Page } from 'playwright-core';
import { until } from '../../support/sse.js';
import { click, expectScreenToEqualThread, type ChatDriver, type Press } from './chat-driver.js';
import type { DemoBackend } from './demo-backend.js';

export interface WalkOptions {
  driver: ChatDriver;
  backend: DemoBackend;
  /** A context of its own, from `browser.newContext()`, in which the walk opens its tabs. */
  context: BrowserContext;
  /** The frontend's address. */
  url: string;
  /** `AGUI_SEED` replaces it. */
  seed: number;
  /** How often each kind of step is taken. `AGUI_RUNS` replaces it. */
  rounds?: number;
  /** A request that makes the model call a tool of this frontend, and how often that tool has run in any tab. */
  frontendTool?: { name: string; request: string; runs(): number };
}

const REQUESTS = [
  'Show my orders',
  'Where is order 1001?',
  'Refund order 1002',
  'Reschedule order 1001',
  'What is the return policy?',
  'Fail halfway',
];

const doubleClick: Press = (button) => button.dblclick({ delay: 30 });

/**
 * Takes every kind of step in a seeded order. After each one the screen must equal the stored thread, and at the end
 * no tool may have run twice for one call. Reset the backend first.
 */
export async function randomWalk(options: WalkOptions): Promise<void> {
  const seed = Number(process.env.AGUI_SEED ?? options.seed);
  const walk = new Walk(options, await options.context.newPage(), seed);
  await walk.take(Number(process.env.AGUI_RUNS ?? options.rounds ?? 1)).catch((error: Error) => {
    error.message = `With seed ${seed}, after:\n  ${walk.log.join('\n  ')}\n\n${error.message}`;
    throw error;
  });
}

class Walk {
  readonly log: string[] = [];
  private readonly driver: ChatDriver;
  private readonly backend: DemoBackend;
  private readonly numbers: number[];
  private thread: ThreadView;
  private sent = 0;

  private readonly steps: Record<string, () => Promise<void>> = {
    send: () => this.send(this.request()),
    'call a frontend tool': () => this.send(this.options.frontendTool?.request ?? this.request()),
    'double-click Send': () => this.doubleClickSend(),
    edit: () => this.edit(),
    regenerate: () => this.regenerate(),
    reload: () => this.reload(),
    'answer a prompt': () => this.duringPrompt(() => this.answer()),
    'edit during a prompt': () => this.duringPrompt(() => this.edit()),
    'reload during a prompt': () => this.duringPrompt(() => this.reload()),
    'answer in two tabs': () => this.duringPrompt(() => this.answerInTwoTabs()),
    'send from a stale tab': () => this.sendFromStaleTab(),
    stop: () => this.duringAnswer(() => this.stop()),
    'edit during an answer': () => this.duringAnswer(() => this.edit()),
    'reload during an answer': () => this.duringAnswer(() => this.page.reload()),
    'drop the connection': () => this.duringAnswer(() => this.backend.dropConnections()),
  };

  constructor(
    private readonly options: WalkOptions,
    private readonly page: Page,
    seed: number,
  ) {
    ({ driver: this.driver, backend: this.backend } = options);
    this.numbers = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: 10_000 });
  }

  async take(rounds: number) {
    await this.driver.open(this.page, this.options.url);
    await this.send(this.request());
    const left = Array.from({ length: rounds }, () => Object.keys(this.steps)).flat();
    while (left.length) {
      const [name] = left.splice(this.below(left.length), 1);
      this.log.push(name);
      await this.steps[name]();
    }
    await this.reload();
    await this.expectNoToolRanTwice();
  }

  private below(limit: number) {
    return this.numbers.pop() % limit;
  }

  private request() {
    return REQUESTS[this.below(REQUESTS.length)];
  }

  private press() {
    if (this.below(3)) return click;
    this.log.push('  with a double click');
    return doubleClick;
  }

  /** Numbers a message, so that no two are alike. */
  private unique(text: string) {
    this.log.push(`  "${text}"`);
    return `${text} (${++this.sent})`;
  }

  private userTexts() {
    return this.thread?.messages.flatMap(({ role, content }) => (role === 'user' ? [content] : [])) ?? [];
  }

  private async check(page = this.page) {
    this.thread = await expectScreenToEqualThread(this.driver, page, this.backend);
  }

  /** Does something that must start a run, and checks the screen once the thread is at rest again. */
  private async run(page: Page, action: () => Promise<void>) {
    const newestRun = async () => (await this.backend.newestThread())?.turns.at(-1)?.runId;
    const before = await newestRun();
    await action();
    await until(async () => (await newestRun()) !== before);
    await this.check(page);
  }

  private async answerAll() {
    while (this.thread?.interrupts.length) await this.answer();
  }

  private async send(request: string, page = this.page, press = click) {
    await this.answerAll();
    const [before, text] = [this.userTexts(), this.unique(request)];
    await this.run(page, () => this.driver.send(page, text, press));
    expect(this.userTexts()).toEqual([...before, text]);
  }

  /** A person's second click comes late enough to land on Stop, if that has taken the place of Send. */
  private async doubleClickSend() {
    const { page } = this;
    await this.send('Hello', page, async (button) => {
      const held = this.backend.holdNextAnswer();
      await button.click();
      await held.reached;
      await page.mouse.down({ clickCount: 2 });
      await page.mouse.up({ clickCount: 2 });
      // Long enough for a stop to arrive, if the click has sent one.
      await setTimeout(200);
      held.release();
    });
    expect(this.thread.status).toBe('completed');
  }

  private async edit() {
    const before = this.userTexts();
    const index = Math.max(0, before.length - 1 - this.below(2));
    const text = this.unique(this.request());
    await this.run(this.page, () => this.driver.edit(this.page, index, text, this.press()));
    expect(this.userTexts()).toEqual([...before.slice(0, index), text]);
  }

  private async regenerate() {
    await this.answerAll();
    const before = this.userTexts();
    await this.run(this.page, () => this.driver.regenerate(this.page, this.press()));
    expect(this.userTexts()).toEqual(before);
  }

  private async answer(page = this.page) {
    const accept = this.below(3) > 0;
    this.log.push(accept ? '  accept' : '  decline');
    await this.run(page, () => this.driver.answer(page, accept, this.press()));
  }

  private async stop() {
    await this.press()(this.driver.stopButton(this.page));
    await this.check();
    expect(this.thread.status).toBe('cancelled');
  }

  private async reload() {
    await this.page.reload();
    await this.check();
  }

  private async duringPrompt(step: () => Promise<void>) {
    if (!this.thread.interrupts.length) await this.send(this.below(2) ? 'Refund order 1002' : 'Reschedule order 1001');
    await step();
  }

  private async duringAnswer(step: () => unknown) {
    await this.answerAll();
    const held = this.backend.holdNextAnswer();
    await this.driver.send(this.page, this.unique('Hello'), click);
    await held.reached;
    await until(async () => (await this.driver.messages(this.page)).at(-1)?.text.trim() === 'I am a');
    this.thread = await this.backend.newestThread();
    await step();
    held.release();
    await this.check();
  }

  private async inSecondTab(step: (tab: Page) => Promise<void>) {
    const tab = await this.options.context.newPage();
    await this.driver.open(tab, this.page.url());
    await this.check(tab);
    await step(tab);
    await tab.close();
  }

  private async sendFromStaleTab() {
    await this.answerAll();
    await this.inSecondTab((tab) => this.send('Where is order 1003?', tab));
    await this.send(this.request());
  }

  /** The first answer stands. A frontend may also have caught up by itself, and have no prompt left to answer. */
  private async answerInTwoTabs() {
    await this.inSecondTab((tab) => this.answer(tab));
    if (await this.driver.prompts(this.page).count()) await this.driver.answer(this.page, true, click);
    await this.check();
  }

  private async expectNoToolRanTwice() {
    const ids = this.backend.toolRuns.map(({ toolCallId }) => toolCallId);
    expect(ids).toEqual([...new Set(ids)]);

    const { frontendTool } = this.options;
    if (!frontendTool) return;
    const [{ runs }] = await this.backend.exportThreads();
    const calls = runs
      .flatMap(({ messages }) =>
        messages.flatMap((message) => (message.role === 'assistant' && message.toolCalls) || []),
      )
      .filter((call) => call.function.name === frontendTool.name);
    expect(frontendTool.runs()).toBe(new Set(calls.map(({ id }) => id)).size);
  }
}
