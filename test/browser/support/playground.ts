import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import type { Browser, BrowserContextOptions, Page } from 'playwright-core';
import { launchBrowser, openPage } from './browser.js';

/** The playground as a user works it. */
export class Playground {
  readonly user = randomUUID();

  constructor(
    readonly page: Page,
    readonly problems: string[],
  ) {}

  get transcript() {
    return this.page.getByRole('log');
  }

  get messageBox() {
    return this.page.getByRole('textbox', { name: 'Message', exact: true });
  }

  button(name: string | RegExp) {
    return this.page.getByRole('button', { name, exact: true });
  }

  async signIn(token: string = this.user) {
    await this.page.getByLabel('Bearer token').fill(token);
    await this.page.keyboard.press('Enter');
  }

  async send(text: string) {
    await this.messageBox.fill(text);
    await this.button('Send').click();
  }

  /** Waits for text in the transcript. */
  async sees(text: string | RegExp) {
    await this.transcript.getByText(text).first().waitFor();
  }

  async ask(text: string, answer: string | RegExp) {
    await this.send(text);
    await this.sees(answer);
    await this.idle();
  }

  async idle() {
    await this.button('Send').waitFor();
  }

  async tab(name: string) {
    await this.page.getByRole('tab', { name }).click();
    return this.page.getByRole('tabpanel');
  }

  /** Takes the console error that the browser itself logs for a failed request out of `problems`. */
  expectFailedRequests(pattern: RegExp) {
    const others = this.problems.filter((problem) => !pattern.test(problem));
    expect(others.length).toBeLessThan(this.problems.length);
    this.problems.splice(0, Infinity, ...others);
  }
}

/** Builds the page and starts a browser for this file. Each test must end with no problem on any of its pages. */
export function usePlayground() {
  let browser: Browser;
  const opened: Playground[] = [];

  beforeAll(async () => {
    execFileSync('npx', ['vite', 'build', 'libs/playground/app'], { env: { ...process.env, NODE_ENV: 'production' } });
    browser = await launchBrowser();
  });
  afterAll(() => browser.close());
  afterEach(async () => {
    const finished = opened.splice(0);
    const problems = finished.flatMap((playground) => playground.problems);
    await Promise.all(finished.map(({ page }) => page.close()));
    expect(problems).toEqual([]);
  });

  return async function open(url: string, options: BrowserContextOptions & { token?: string | null } = {}) {
    const { token, ...context } = options;
    const { page, problems } = await openPage(browser, { viewport: { width: 1360, height: 860 }, ...context });
    const playground = new Playground(page, problems);
    opened.push(playground);
    await page.goto(url);
    if (token !== null) {
      await playground.signIn(token);
      await playground.messageBox.waitFor();
    }
    return playground;
  };
}
