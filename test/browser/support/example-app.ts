import type { Browser, BrowserContext, Page, Route } from 'playwright-core';
import { launchBrowser, watchProblems } from './browser.js';
import { buildFrontend } from './build-frontend.js';
import { click, expectScreenToEqualThread, type ChatDriver } from './chat-driver.js';
import { DemoBackend, USER } from './demo-backend.js';

/** Builds an app of examples/frontends, serves it from the demo's backend, and gives each test a fresh browser. */
export class ExampleApp {
  backend: DemoBackend;
  context: BrowserContext;
  page: Page;
  /** Every title that a tab has set, which is what the apps' frontend tool does. */
  titles: string[];
  /** Set by the tests that make requests fail, each of which the browser logs. */
  breaksRequests: boolean;
  /** What else the test expects the page to log. */
  expectedLog?: RegExp;

  constructor(
    name: string,
    readonly driver: ChatDriver,
  ) {
    let browser: Browser;
    let problems: string[];

    beforeAll(async () => {
      this.backend = await DemoBackend.start(await buildFrontend(name));
      browser = await launchBrowser();
    }, 600_000);

    afterAll(async () => {
      await browser?.close();
      await this.backend?.close();
    });

    beforeEach(async () => {
      [this.titles, this.breaksRequests, this.expectedLog] = [[], false, undefined];
      this.context = await browser.newContext({ reducedMotion: 'reduce' });
      problems = watchProblems(this.context);
      await this.context.exposeFunction('onTitle', (title) => this.titles.push(title));
      await this.context.addInitScript(`Object.defineProperty(document, 'title', { set: (title) => onTitle(title) })`);
      this.page = await this.context.newPage();
    });

    afterEach(async () => {
      await this.context.close();
      await this.backend.reset();
      const isExpected = (problem: string) =>
        (this.breaksRequests && problem.includes('Failed to load resource')) || this.expectedLog?.test(problem);
      expect(problems.filter((problem) => !isExpected(problem))).toEqual([]);
    });
  }

  readonly open = (path = '/') => this.driver.open(this.page, this.backend.origin + path);
  readonly send = (text: string) => this.driver.send(this.page, text, click);
  readonly see = (text: string | RegExp, tab = this.page) =>
    tab.getByRole('main').getByText(text).filter({ visible: true }).first().waitFor();
  readonly atRest = (tab = this.page) => expectScreenToEqualThread(this.driver, tab, this.backend);
  readonly shown = async () => (await this.driver.messages(this.page)).map(({ text }) => text);
  readonly prompt = () => this.driver.prompts(this.page);
  readonly chats = () => this.page.getByRole('navigation', { name: 'Chats' });
  readonly serverToolRuns = () => this.backend.toolRuns.map(({ method, args }) => [method, args]);

  readonly chat = async (text: string, answer: string | RegExp) => {
    await this.send(text);
    await this.see(answer);
    return this.atRest();
  };

  readonly startHeldAnswer = async () => {
    const held = this.backend.holdNextAnswer();
    await this.send('Hello');
    await this.see('I am a');
    return held;
  };

  /** Answers the matching requests with `handle` until the returned function is called. */
  readonly intercept = async (url: string | RegExp, handle: (route: Route) => unknown) => {
    this.breaksRequests = true;
    await this.context.route(url, handle);
    return () => this.context.unroute(url, handle);
  };

  /** Stores a thread as another client would. */
  readonly post = async (threadId: string, content: string, tools = []) => {
    const response = await fetch(`${this.backend.origin}/agui/support`, {
      method: 'POST',
      headers: { authorization: `Bearer ${USER}`, 'content-type': 'application/json' },
      body: JSON.stringify({ threadId, runId: 'r', tools, messages: [{ id: 'm', role: 'user', content }] }),
    });
    await response.text();
  };
}
