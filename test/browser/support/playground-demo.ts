import { randomUUID } from 'node:crypto';
import type { BrowserContextOptions, Page } from 'playwright-core';
import type { ChatDriver } from './chat-driver.js';
import { DemoBackend, USER } from './demo-backend.js';
import { Playground, usePlayground } from './playground.js';

/** The demo's own backend for the file, which each test finds empty. */
export function usePlaygroundDemo() {
  const openUrl = usePlayground();
  let backend: DemoBackend;
  beforeAll(async () => {
    backend = await DemoBackend.start();
  });
  afterAll(() => backend.close());
  beforeEach(() => backend.reset());

  return {
    backend: () => backend,
    open: (agent = 'support', options: BrowserContextOptions & { token?: string | null } = {}) =>
      openUrl(`${backend.origin}/agui-playground#agent=${agent}`, { token: USER, ...options }),
    /** Another tab of the same user, on the same thread. */
    openBeside: (ui: Playground) => openUrl(ui.page.url(), { token: USER }),
    /** Makes one thread for each title, without a browser. */
    async seed(titles: string[]) {
      for (const content of titles) {
        const response = await fetch(`${backend.origin}/agui/tour`, {
          method: 'POST',
          headers: { authorization: `Bearer ${USER}`, 'content-type': 'application/json', connection: 'close' },
          body: JSON.stringify({ threadId: randomUUID(), runId: 'r', messages: [{ id: 'm', role: 'user', content }] }),
        });
        await response.text();
      }
    },
  };
}

const on = (page: Page) => new Playground(page, []);

export const playgroundDriver: ChatDriver = {
  async open(page, url) {
    await page.goto(url);
    await on(page).signIn(USER);
  },
  async send(page, text, press) {
    await on(page).messageBox.fill(text);
    await press(on(page).button('Send'));
  },
  stopButton: (page) => on(page).button('Stop'),
  async edit(page, index, text, press) {
    await on(page).button('Edit message').nth(index).click();
    await page.getByLabel('Edited message').fill(text);
    await press(on(page).button('Send edit'));
  },
  regenerate: (page, press) => press(on(page).button('Regenerate').last()),
  prompts: (page) => page.locator('form.prompt'),
  async answer(page, accept, press) {
    const prompt = this.prompts(page).first();
    if (accept && (await prompt.getByRole('radio').count())) await prompt.getByLabel('Friday').check();
    await press(prompt.getByRole('button', { name: accept ? /^(Approve|Submit)$/ : /^(Reject|Skip)$/ }));
  },
  async messages(page) {
    // A long thread draws its earlier turns only on request.
    await page.$$eval('.earlier', (buttons: HTMLElement[]) => buttons[0]?.click());
    return page.$$eval('.question-line p, .answer > .said .markdown', (nodes) =>
      nodes.map((node) => ({
        role: node.matches('p') ? ('user' as const) : ('assistant' as const),
        text: node.textContent,
      })),
    );
  },
};
