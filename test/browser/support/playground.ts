import { randomUUID } from 'node:crypto';
import axe from 'axe-core';
import type { Browser, BrowserContextOptions, Page } from 'playwright-core';
import { launchBrowser, watchProblems } from './browser.js';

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

  thread(title: string | RegExp) {
    return this.page.getByRole('navigation').getByRole('link', { name: title });
  }

  /** One of the buttons that a row of the thread list shows under the pointer. */
  async threadButton(action: string, title: string) {
    await this.thread(new RegExp(`^${title} `)).hover();
    return this.button(`${action} ${title}`);
  }

  async alerts(text: string | RegExp) {
    await this.page.getByRole('alert').getByText(text).first().waitFor();
  }

  async edit(index: number, text: string) {
    await this.button('Edit message').nth(index).click();
    await this.page.getByLabel('Edited message').fill(text);
    await this.button('Send edit').click();
  }

  questions() {
    return this.transcript.locator('.question-line p').allInnerTexts();
  }

  async reload() {
    await this.page.reload();
    await this.messageBox.waitFor();
  }

  /** Waits until the keyboard's focus is on something whose name starts like this. */
  async focuses(name: string) {
    await this.page.waitForFunction((start) => {
      const { ariaLabel, textContent, tagName } = document.activeElement;
      return tagName !== 'BODY' && (ariaLabel ?? textContent).startsWith(start);
    }, name);
  }

  /**
   * Fails if axe finds anything serious in the light or the dark theme. With AGUI_SCREENSHOTS set to a folder, it
   * also saves both there, and a phone's view.
   */
  async audit(name: string) {
    const { page } = this;
    const folder = process.env.AGUI_SCREENSHOTS;
    await page.evaluate(axe.source);
    for (const colorScheme of ['dark', 'light'] as const) {
      await page.emulateMedia({ colorScheme });
      const { violations } = await page.evaluate<axe.AxeResults>("axe.run({ resultTypes: ['violations'] })");
      const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
      expect(serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`))).toEqual([]);
      if (folder) await page.screenshot({ path: `${folder}/${name}-${colorScheme}.png` });
    }
    if (!folder) return;
    const size = page.viewportSize();
    await page.setViewportSize({ width: 380, height: size.height });
    await page.screenshot({ path: `${folder}/${name}-narrow.png` });
    await page.setViewportSize(size);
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

/** Starts a browser for this file. Each test must end with no problem on any of its pages. */
export function usePlayground() {
  let browser: Browser;
  const opened: Playground[] = [];

  beforeAll(async () => {
    browser = await launchBrowser();
  });
  afterAll(() => browser.close());
  afterEach(async () => {
    const finished = opened.splice(0);
    const problems = finished.flatMap((playground) => playground.problems);
    await Promise.all(finished.map(({ page }) => page.context().close()));
    expect(problems).toEqual([]);
  });

  return async function open(url: string, options: BrowserContextOptions & { token?: string | null } = {}) {
    const { token, ...settings } = options;
    const context = await browser.newContext({ viewport: { width: 1360, height: 860 }, ...settings });
    const page = await context.newPage();
    const playground = new Playground(page, watchProblems(context));
    opened.push(playground);
    await page.goto(url);
    if (token !== null) {
      await playground.signIn(token);
      await playground.messageBox.waitFor();
    }
    return playground;
  };
}
