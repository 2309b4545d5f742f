import { AguiClient } from 'nestjs-agui/client';
import { until } from '../../support/sse.js';
import { button, messageBox, signIn } from './assistant-ui-driver.js';
import { click } from './chat-driver.js';
import type { ExampleApp } from './example-app.js';
import { randomWalk } from './random-walk.js';

/** The journeys that both full example apps must pass. */
export function describeChatApp(app: ExampleApp): void {
  const { driver, send, see, atRest, shown, chat, startHeldAnswer, intercept, post, prompt, chats, serverToolRuns } =
    app;

  describe('the screen equals the thread', () => {
    it('renders Markdown, and shows the answer of a subagent once, also after a reload', async () => {
      await button(app.page, 'Show my orders').click();
      await app.page.getByRole('cell', { name: 'Gooseneck kettle' }).waitFor();
      await chat('What is the return policy?', 'ask_policy');
      await app.page.reload();
      await atRest();
      expect((await shown()).join().match(/within 30 days/g)).toHaveLength(1);
    });

    it('shows all that was stored of a stopped answer, and that it was stopped', async () => {
      await startHeldAnswer();
      await button(app.page, 'Stop').click();
      expect((await atRest()).status).toBe('cancelled');
      await app.page.reload();
      await see('Stopped');
      expect(await shown()).toEqual(['Hello', 'I am a']);
    });

    it('keeps the error of a failed run over a reload and later turns', async () => {
      const { turns } = await chat('Fail halfway', 'Let me look into');
      await see(turns[0].error.message);
      await chat('Where is order 1001?', 'Order 1001: shipped');
      await app.page.reload();
      await see(turns[0].error.message);
    });

    it('regenerates an early turn, with a way back to the later ones', async () => {
      await chat('Hello', 'scripted model');
      await chat('Where is order 1001?', 'arrives on Tuesday');
      await button(app.page, 'Regenerate').first().click();
      await see(/2 ?\/ ?2/);
      expect(await shown()).toHaveLength(2);
      await button(app.page, 'Previous version').click();
      await see('arrives on Tuesday');
      await chat('Where is order 1003?', 'Paper filters');
      expect(await shown()).toHaveLength(6);
    });
  });

  describe('approvals and questions', () => {
    it('shows the arguments, and refunds the order of an edit that was made during the approval', async () => {
      await chat('Refund order 1003', 'Allow the call');
      await prompt().getByText('1003').waitFor();
      await driver.edit(app.page, 0, 'Refund order 1002', click);
      await prompt().getByText('1002').waitFor();
      await button(app.page, 'Approve').click();
      await see('approved by alice');
      expect(serverToolRuns()).toEqual([['refund', { orderId: '1002' }]]);
    });

    it('has a form for a question, which can be answered after a reload or dismissed', async () => {
      await chat('Reschedule order 1001', 'On which day');
      await button(app.page, 'Dismiss').click();
      await see('picked no day');
      await chat('Reschedule order 1001', 'On which day');
      await app.page.reload();
      await driver.answer(app.page, true, click);
      await see('arrives on Friday');
    });

    it('offers only to withdraw what a manager decides, and catches up with each decision', async () => {
      const headers = { authorization: 'Bearer manager', connection: 'close' };
      const manager = new AguiClient({ url: `${app.backend.origin}/agui`, headers });
      for (const outcome of ['cancelled by alice', 'denied by manager', 'approved by manager']) {
        await chat('Refund order 1004', 'waits for someone else: manager');
        expect(await prompt().getByRole('button').allTextContents()).toEqual(['Withdraw']);
        const [{ id }] = (await manager.listApprovals()).approvals;
        if (outcome.endsWith('alice')) await button(app.page, 'Withdraw').click();
        else await manager.decideApproval(id, { approved: outcome.startsWith('approved') });
        await see(outcome);
        await atRest();
      }
      expect(serverToolRuns()).toEqual([['refund', { orderId: '1004' }]]);
    });

    it('says that a decision lost to an earlier one', async () => {
      const { threadId } = await chat('Refund order 1002', 'Allow the call');
      const other = await app.context.newPage();
      await driver.open(other, `${app.backend.origin}/?thread=${threadId}`);
      await button(other, 'Deny').click();
      await see('denied by alice', other);
      await button(app.page, 'Approve').click();
      await see('Your answer was not used');
      await see('denied by alice');
      expect(serverToolRuns()).toEqual([]);
    });
  });

  describe('a frontend tool', () => {
    const SET_TITLE = { name: 'set_title', description: 'Set the title', parameters: { type: 'object' } };

    it('runs once when two tabs open a thread that waits for it', async () => {
      await post('waiting', 'Set the title to Tea', [SET_TITLE]);
      const other = await app.context.newPage();
      await driver.open(other, app.backend.origin);
      await Promise.all([app.page, other].map((tab) => tab.goto(`${app.backend.origin}/?thread=waiting`)));
      await Promise.all([app.page, other].map((tab) => atRest(tab)));
      expect(await shown()).toEqual(['Set the title to Tea', 'The title is set.']);
      expect(app.titles).toEqual(['Tea']);
    });

    it('runs once when it waits beside an approval', async () => {
      await post('waiting', 'Set the title to Tea and refund order 1002', [SET_TITLE]);
      await app.page.goto(`${app.backend.origin}/?thread=waiting`);
      await atRest();
      await app.page.reload();
      await button(app.page, 'Approve').click();
      await see(/is refunded/);
      expect(app.titles).toEqual(['Tea']);
    });

    /** Leaves the page after the tool has run, and before the server has its result. */
    async function loseResult() {
      const restore = await intercept(/agui\/support/, (route) =>
        route.request().postData().includes('The title is set.') ? route.abort() : route.fallback(),
      );
      await send('Set the title to Tea');
      await until(() => app.titles.length);
      const address = app.page.url();
      await app.page.goto('about:blank');
      await restore();
      return address;
    }

    it('does not run again after a reload that cut off its result', async () => {
      await app.page.goto(await loseResult());
      await atRest();
      expect(await shown()).toEqual(['Set the title to Tea', 'The title is set.']);
      expect(app.titles).toEqual(['Tea']);
    });

    it('does not run again in another tab, which says that the outcome is unknown', async () => {
      const address = await loseResult();
      const other = await app.context.newPage();
      await driver.open(other, address);
      await see('Outcome unknown', other);
      expect(app.titles).toEqual(['Tea']);
    });
  });

  describe('failures', () => {
    it('says that the history did not load, sends nothing without it, and retries', async () => {
      await chat('Hello', 'scripted model');
      const restore = await intercept(/agui\/threads\/[^/]+$/, (route) => route.fulfill({ status: 503 }));
      await app.page.reload();
      await see('The server has a problem (503)');
      await messageBox(app.page).fill('Where is order 1001?');
      await messageBox(app.page).press('Enter');
      await until(async () => (await messageBox(app.page).inputValue()) !== '');
      expect((await app.backend.newestThread()).turns).toHaveLength(1);
      await restore();
      await button(app.page, 'Reload the chat').click();
      await see('scripted model');
      await button(app.page, 'Send').click();
      await see('arrives on Tuesday');
      expect((await atRest()).turns).toHaveLength(2);
    });

    it('gives back a message and an edit that were not sent', async () => {
      await chat('Hello', 'scripted model');
      await intercept(/agui\/support/, (route) => route.fulfill({ status: 429, json: { message: 'Slow down.' } }));
      await send('Second');
      await see('Slow down.');
      await until(async () => (await messageBox(app.page).inputValue()) === 'Second');
      const refusal = app.page.waitForResponse(/agui\/support/);
      await driver.edit(app.page, 0, 'Edited', click);
      await refusal;
      await see('Slow down.');
      await button(app.page, 'Send').waitFor();
      expect(await app.page.getByLabel('Edited message').inputValue()).toBe('Edited');
      await button(app.page, 'Cancel').click();
      await atRest();
    });

    it('does not let a cut answer look finished, and gets the rest when it is back online', async () => {
      await chat('Hello', 'scripted model');
      const held = app.backend.holdNextAnswer();
      await driver.regenerate(app.page, click);
      await until(async () => (await shown()).at(-1).trim() === 'I am a');
      const restore = await intercept(/\/events$/, (route) => route.fulfill({ status: 500 }));
      app.backend.dropConnections();
      await see('The connection was lost before this answer ended.');
      await restore();
      held.release();
      await app.context.setOffline(true);
      await app.context.setOffline(false);
      await see('scripted model');
      await atRest();
    });

    it('says that a thread is gone, and does not start it anew', async () => {
      app.breaksRequests = true;
      await app.backend.client.deleteThread((await chat('Hello', 'scripted model')).threadId);
      await send('Still there?');
      await see('This chat has been deleted');
      expect(await app.backend.newestThread()).toBeUndefined();
      await button(app.page, 'Start a new chat').click();
      await see('How can I help?');
    });
  });

  describe('around the chat', () => {
    it('leaves an answer going in a new chat, and comes back to it', async () => {
      const held = await startHeldAnswer();
      await button(app.page, 'New chat').click();
      await see('How can I help?');
      await button(app.page, 'Hello').click();
      await see('I am a');
      held.release();
      expect((await atRest()).status).toBe('completed');
      await app.page.goBack();
      await see('How can I help?');
    });

    it('leaves nothing behind on sign-out, and refuses a wrong token', async () => {
      app.breaksRequests = true;
      await chat('Set the title to Tea', 'The title is set.');
      await button(app.page, 'Sign out').click();
      await signIn(app.page, 'mallory');
      await see('The token is wrong');
      expect([app.page.url(), await app.page.evaluate(() => sessionStorage.length)]).toEqual([
        `${app.backend.origin}/`,
        0,
      ]);
      await signIn(app.page, ' bob ');
      await see('How can I help?');
      expect(await app.page.getByText('Set the title to Tea').count()).toBe(0);
    });

    it('fits a phone, with a long word and a table', async () => {
      await app.page.setViewportSize({ width: 320, height: 640 });
      await chat('Show my orders', 'Paper filters');
      await chat(`Refund order 1002 ${'x'.repeat(200)}`, 'Allow the call');
      const offScreen = await app.page
        .locator('main button:visible, .bubble, .markdown')
        .evaluateAll((all) =>
          all.map((each) => each.getBoundingClientRect()).filter((box) => box.left < 0 || box.right > 320),
        );
      expect(offScreen).toEqual([]);

      await button(app.page, 'Show chats').click();
      await button(app.page, 'New chat').click();
      await see('How can I help?');
      expect(await chats().isVisible()).toBe(false);
    });
  });

  it('survives a random walk', async () => {
    app.breaksRequests = true;
    await app.page.close();
    // CopilotKit renders only the part of a long thread that is in sight.
    app.context.on('page', (tab) => void tab.setViewportSize({ width: 800, height: 8000 }));
    const frontendTool = { name: 'set_title', request: 'Set the title to Tea', runs: () => app.titles.length };
    await randomWalk({
      driver,
      backend: app.backend,
      context: app.context,
      url: app.backend.origin,
      seed: 1,
      frontendTool,
    });
  }, 600_000);
}
