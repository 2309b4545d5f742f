import type { NestExpressApplication } from '@nestjs/platform-express';
import { randomUUID } from 'node:crypto';
import { AguiCopilotKitModule } from 'nestjs-agui/copilotkit';
import type { Browser, Locator, Page } from 'playwright-core';
import { startApp, type TestApp } from '../../support/app.js';
import { until } from '../../support/sse.js';
import { RefundTool, SupportAgent } from '../../support/support-agent.js';
import { launchBrowser, openPage } from './browser.js';
import { buildFrontend } from './build-frontend.js';

/** How a user works one of the example apps. */
export interface Frontend {
  name: string;
  /** What the browser logs when the app opens a thread that does not exist yet. */
  newThreadErrors: unknown[];
  messages(page: Page): Locator;
  /** Shown only while an answer streams. */
  stopButton(page: Page): Locator;
  send(page: Page, text: string): Promise<void>;
  edit(page: Page, text: string, newText: string): Promise<void>;
}

export interface Journey {
  app: TestApp;
  page: Page;
  user: string;
  threadId: string;
  see(text: string): Promise<void>;
  chat(text: string, answer: string): Promise<void>;
}

/** The journeys that every example app must pass, and then those that `describeMore` adds for this one. */
export function describeFrontend(frontend: Frontend, describeMore?: (current: () => Journey) => void): void {
  describe(`the ${frontend.name} app`, () => {
    let app: TestApp;
    let browser: Browser;
    let page: Page;
    let problems: string[];
    let user: string;
    let threadId: string;

    beforeAll(async () => {
      const dist = await buildFrontend(frontend.name);
      app = await startApp({
        imports: [AguiCopilotKitModule.forRoot()],
        providers: [SupportAgent, RefundTool],
        options: { clientTools: { enabled: true } },
        configure: (nest) => (nest as NestExpressApplication).useStaticAssets(dist),
      });
      browser = await launchBrowser();
    }, 600_000);

    afterAll(async () => {
      await browser?.close();
      await app?.close();
    });

    beforeEach(async () => {
      user = randomUUID();
      threadId = randomUUID();
      ({ page, problems } = await openPage(browser));
      await page.addInitScript((token) => sessionStorage.setItem('token', token), user);
      await page.goto(`${app.origin}/?thread=${threadId}`);
    });

    afterEach(async () => {
      await page.close();
      expect(problems).toEqual(frontend.newThreadErrors);
    });

    const send = (text: string) => frontend.send(page, text);
    const see = (text: string) => frontend.messages(page).filter({ hasText: text }).first().waitFor();
    const click = (name: string) => page.getByRole('button', { name }).click();
    const refunds = () => app.nest.get(RefundTool).refundsIn(threadId);
    const release = () => app.nest.get(SupportAgent).release(threadId);
    const idle = () => frontend.stopButton(page).waitFor({ state: 'hidden' });
    const shown = async () =>
      (await frontend.messages(page).allInnerTexts()).map((text) => text.trim()).filter(Boolean);

    async function statuses(): Promise<string[]> {
      const { runs } = await app.json(`/threads/${threadId}/runs`, { user });
      return runs.map(({ status }) => status).sort();
    }

    async function chat(text: string, answer: string): Promise<void> {
      await send(text);
      await see(answer);
      await idle();
    }

    it('chats, and carries on after a reload', async () => {
      await chat('one', 'Heard: one.');
      await chat('two', 'Heard: one, two.');
      await page.reload();
      await see('Heard: one, two.');
      await chat('three', 'Heard: one, two, three.');
      expect(await shown()).toEqual([
        'one',
        'Heard: one.',
        'two',
        'Heard: one, two.',
        'three',
        'Heard: one, two, three.',
      ]);
      expect(await statuses()).toEqual(['completed', 'completed', 'completed']);
    });

    it('runs a frontend tool, and not again after a reload', async () => {
      await chat('title', 'The title is set.');
      expect(await page.title()).toBe('Orders');
      await page.reload();
      await see('The title is set.');
      await chat('thanks', 'Heard: title, thanks.');
      expect(await page.title()).not.toBe('Orders');
    });

    it('runs a tool once it is approved', async () => {
      await send('refund');
      await page.getByRole('button', { name: 'Approve' }).waitFor();
      expect(refunds()).toBe(0);
      await click('Approve');
      await see('The tool said: Refunded A-1');
      await idle();
      await chat('thanks', 'Heard: refund, thanks.');
      expect(refunds()).toBe(1);
    });

    it('does not run a tool that is denied', async () => {
      await send('refund');
      await click('Deny');
      await see('The tool said:');
      expect(refunds()).toBe(0);
    });

    it('still asks for approval after a reload', async () => {
      await send('refund');
      await page.getByRole('button', { name: 'Approve' }).waitFor();
      await page.reload();
      await click('Approve');
      await see('The tool said: Refunded A-1');
      expect(refunds()).toBe(1);
    });

    it('stops the run on the server, and keeps the partial answer', async () => {
      await send('slow');
      await see('First half,');
      await frontend.stopButton(page).click();
      await idle();
      await chat('next', 'Heard: slow, next.');
      expect(await statuses()).toEqual(['cancelled', 'completed']);
      await page.reload();
      await see('Heard: slow, next.');
      expect(await shown()).toEqual(['slow', 'First half,', 'next', 'Heard: slow, next.']);
    });

    it('continues the same answer after a reload', async () => {
      await chat('one', 'Heard: one.');
      await send('slow');
      await see('First half,');
      await page.reload();
      await see('First half,');
      release();
      await see('second half.');
      await idle();
      expect(await shown()).toEqual(['one', 'Heard: one.', 'slow', 'First half, second half.']);
      expect(await statuses()).toEqual(['completed', 'completed']);
    });

    it('stops a run that it has rejoined', async () => {
      await send('slow');
      await see('First half,');
      await page.reload();
      await see('First half,');
      await frontend.stopButton(page).click();
      await idle();
      await chat('next', 'Heard: slow, next.');
      expect(await statuses()).toEqual(['cancelled', 'completed']);
    });

    it('carries on after a failed run and a reload', async () => {
      await send('fail');
      await see('fail');
      await until(async () => (await statuses().catch(() => [])).includes('failed'));
      await page.reload();
      await see('fail');
      await idle();
      await chat('next', 'Heard: fail, next.');
      // CopilotKit logs a run's error.
      problems = problems.filter((problem) => !problem.includes('The agent failed.'));
    });

    it('edits a later message and the first one', async () => {
      await chat('one', 'Heard: one.');
      await chat('two', 'Heard: one, two.');
      await frontend.edit(page, 'two', 'dos');
      await see('Heard: one, dos.');
      await idle();
      await frontend.edit(page, 'one', 'uno');
      await see('Heard: uno.');
      await idle();
      await page.reload();
      await see('Heard: uno.');
      expect(await shown()).toEqual(['uno', 'Heard: uno.']);
    });

    describeMore?.(() => ({ app, page, user, threadId, see, chat }));
  });
}
