import { until } from '../support/sse.js';
import { assistantUi, button, messageBox } from './support/assistant-ui-driver.js';
import { click, type ChatDriver } from './support/chat-driver.js';
import { describeChatApp } from './support/describe-chat-app.js';
import { ExampleApp } from './support/example-app.js';

// The examples share their sign-in and their prompts, and name their buttons alike.
const copilotKit: ChatDriver = {
  ...assistantUi,
  regenerate: (page, press) => press(page.getByRole('button', { name: /^(Regenerate|Try again)$/ }).last()),
  // A message that only calls a tool has an empty text.
  messages: async (page) => (await assistantUi.messages(page)).filter(({ text }) => text),
};

const app = new ExampleApp('copilotkit', copilotKit);
const { send, see, atRest, shown, chat, startHeldAnswer, intercept, post, prompt, chats, serverToolRuns } = app;

describe('the app', () => {
  beforeEach(() => app.open());

  describeChatApp(app);

  it('sends an edit that was made during an answer', async () => {
    await startHeldAnswer();
    await copilotKit.edit(app.page, 0, 'Where is order 1003?', click);
    await see('Paper filters');
    expect((await atRest()).turns).toMatchObject([{ status: 'completed', branches: [{}, { current: true }] }]);
    expect(await button(app.page, 'Edit').evaluate((edit) => edit === document.activeElement)).toBe(true);
  });

  it('holds a message that is sent during an approval, and keeps the approval while offline', async () => {
    app.breaksRequests = true;
    app.expectedLog = /runtime_info_fetch_failed/;
    await chat('Refund order 1002', 'Allow the call');
    await chat('Show my orders', 'This message waits');
    await app.context.setOffline(true);
    await button(app.page, 'Approve').click();
    await see('cannot be reached');
    await app.context.setOffline(false);
    await button(app.page, 'Approve').click();
    await app.page.getByRole('cell', { name: 'refunded' }).waitFor();
    expect(serverToolRuns().map(([method]) => method)).toEqual(['refund', 'list']);
  });

  it('keeps a draft over a reload and a visit to another chat', async () => {
    await chat('Hello', 'scripted model');
    await messageBox(app.page).fill('Half a thought');
    await button(app.page, 'New chat').click();
    await see('How can I help?');
    expect(await messageBox(app.page).inputValue()).toBe('');
    await button(app.page, 'Hello').click();
    await app.page.reload();
    expect(await messageBox(app.page).inputValue()).toBe('Half a thought');
  });

  it("serves CopilotKit's hooks: context, state, and a tool that waits for the user over a reload", async () => {
    const request = app.page.waitForRequest(/agui\/support/);
    await send('Cancel order 1003');
    expect((await request).postDataJSON().context).toEqual([{ description: "The user's language", value: 'en-US' }]);
    await button(app.page, 'Yes').waitFor();
    await app.page.reload();
    await button(app.page, 'Yes').click();
    await app.page.locator('header').getByText('1003: cancelled').waitFor();
    await atRest();
    expect(serverToolRuns()).toEqual([['cancel', { orderId: '1003' }]]);
  });

  it('withdraws the question of a tool that the user stops, and goes on', async () => {
    await send('Cancel order 1003');
    await button(app.page, 'Yes').waitFor();
    await button(app.page, 'Stop').click();
    await button(app.page, 'Yes').waitFor({ state: 'hidden' });
    await chat('Where is order 1003?', /is processing/);
  });

  it('shows code as a block, and fetches no image that an answer names', async () => {
    await chat('Hello', 'scripted model');
    await intercept(/agui\/threads\/[^/]+$/, async (route) => {
      const thread = await (await route.fetch()).json();
      const image = `${app.backend.origin}/secret.png`;
      thread.messages.at(-1).content = `![Chart](${image}) <img src="${image}">\n\n~~~\none\ntwo\n~~~`;
      await route.fulfill({ json: thread });
    });
    await app.page.reload();
    await app.page.getByRole('link', { name: 'Chart' }).waitFor();
    await app.page.locator('.markdown pre').getByText('two').waitFor();
    expect(await app.page.locator('img').count()).toBe(0);
  });

  it('scrolls and pages a list of 40, renames a thread, and deletes the open one', async () => {
    const { page, backend } = app;
    await Promise.all(Array.from({ length: 40 }, (_, index) => post(`t${index}`, `Chat ${index}`)));
    const oldest = (await backend.client.listThreads({ limit: 40 })).threads.at(-1);
    await page.reload();
    await button(page, 'Show more').click();
    await button(page, oldest.title).click();
    await see('scripted model');
    expect((await page.getByTestId('copilot-chat').boundingBox()).height).toBeGreaterThan(600);

    await button(page, oldest.title).hover();
    await button(page, `Rename ${oldest.title}`).click();
    await page.getByLabel('Title', { exact: true }).fill('Tea');
    await page.keyboard.press('Enter');
    await button(page, 'Tea').waitFor();
    expect((await backend.client.getThread(oldest.threadId)).title).toBe('Tea');
    expect(await chats().locator('.thread-title').count()).toBe(40);

    page.once('dialog', (dialog) => void dialog.accept());
    await button(page, 'Delete Tea').click();
    await see('How can I help?');
    expect((await backend.client.listThreads()).threads).toHaveLength(39);
  });

  it('keeps the old title and the typed one when a rename fails', async () => {
    await chat('Hello', 'scripted model');
    await intercept(/copilotkit\/threads\/./, (route) => route.fulfill({ status: 503 }));
    await button(app.page, 'Hello').hover();
    await button(app.page, 'Rename Hello').click();
    await app.page.getByLabel('Title', { exact: true }).fill('Tea');
    await app.page.keyboard.press('Enter');
    await chats().getByText('could not be').waitFor();
    expect(await app.page.getByLabel('Title', { exact: true }).inputValue()).toBe('Tea');
    await app.page.keyboard.press('Escape');
    await button(app.page, 'Hello').waitFor();
  });

  it('says that the address names an unknown agent', async () => {
    app.breaksRequests = true;
    await app.page.goto(`${app.backend.origin}/?agent=nobody`);
    await send('Hello');
    await app.page.getByRole('main').getByRole('alert').getByText(/agent/).waitFor();
  });

  it('says that a saved token has expired, and lets the user sign in again', async () => {
    app.breaksRequests = true;
    app.expectedLog = /runtime_info_fetch_failed/;
    await app.page.evaluate(() => sessionStorage.setItem('token', 'expired'));
    await app.page.reload();
    await send('Hello');
    await see('The token is wrong or has expired');
    await button(app.page, 'Sign out').click();
    await app.page.getByLabel('Bearer token').waitFor();
  });
});

describe('the minimal app, whose runs go through the runtime routes', () => {
  beforeEach(() => app.open('/minimal/'));

  it.each(['multi-route', 'single-route'])('rejoins and stops an answer on the %s transport', async (transport) => {
    const { page } = app;
    // The client falls back to one address when the first request gets no 2xx.
    if (transport === 'single-route') await page.route('**/copilotkit/info', (route) => route.fulfill({ status: 300 }));
    await page.reload();
    const paths = new Set();
    page.on('request', (request) => request.method() === 'GET' || paths.add(new URL(request.url()).pathname));

    await chat('Where is order 1001?', 'arrives on Tuesday');
    await startHeldAnswer();
    await page.reload();
    await see('I am a');
    await button(page, 'Stop').click();
    expect((await atRest()).status).toBe('cancelled');
    expect(paths.has('/copilotkit')).toBe(transport === 'single-route');
    expect(paths.has('/copilotkit/agent/support/run')).toBe(transport === 'multi-route');
  });

  it('shows the arguments of an approval after a reload, and holds a message that is sent before it', async () => {
    await chat('Refund order 1002', 'Allow the call');
    await app.page.reload();
    await prompt().getByText('1002').waitFor();
    await send('Where is order 1001?');
    await until(async () => (await app.backend.newestThread()).turns.length === 2);
    await atRest();
    await button(app.page, 'Approve').click();
    await see('arrives on Tuesday');
    expect(serverToolRuns().map(([method]) => method)).toEqual(['refund', 'get']);
  });

  it('denies an approval, and answers a question', async () => {
    await chat('Refund order 1002', 'Allow the call');
    await button(app.page, 'Deny').click();
    await atRest();
    await chat('Reschedule order 1001', 'On which day');
    await copilotKit.answer(app.page, true, click);
    await see('arrives on Friday');
    expect(serverToolRuns().map(([method]) => method)).toEqual(['reschedule']);
  });

  it.each(['Set the title to Tea', 'Set the title to Tea and refund order 1002'])(
    'answers a frontend call that waited over a reload: %s',
    async (request) => {
      await post('waiting', request, [{ name: 'set_title', description: 'Set the title' }]);
      await app.page.goto(`${app.backend.origin}/minimal/?thread=waiting`);
      await until(async () => (await app.backend.newestThread()).calls[0].status === 'done');
      await app.page.reload();
      await atRest();
      expect(app.titles).toEqual(['Tea']);
    },
  );

  it('shows the error of a failed run, also after a reload, and goes on', async () => {
    app.expectedLog = /agent_run_error_event/;
    const { turns } = await chat('Fail halfway', 'Let me look into');
    await see(turns[0].error.message);
    await app.page.reload();
    await see(turns[0].error.message);
    await chat('Where is order 1001?', 'arrives on Tuesday');
    expect(await app.page.getByRole('alert').innerText()).toBe('');
    expect(await shown()).toHaveLength(4);
  });

  it('shows that an approval failed, and asks again after a reload', async () => {
    app.expectedLog = /HTTP 503/;
    await chat('Refund order 1002', 'Allow the call');
    const restore = await intercept(/support\/run/, (route) => route.fulfill({ status: 503 }));
    await button(app.page, 'Approve').click();
    await see('HTTP 503');
    await restore();
    await button(app.page, 'Reload the chat').click();
    await button(app.page, 'Approve').click();
    await see(/is refunded/);
  });

  it('does not show the answer of a subagent twice', async () => {
    await send('What is the return policy?');
    await atRest();
    expect((await shown()).join().match(/within 30 days/g)).toHaveLength(1);
  });
});
