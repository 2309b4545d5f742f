import type { Browser, BrowserContext, Page, Route } from 'playwright-core';
import { until } from '../support/sse.js';
import { assistantUi, button, messageBox, signIn } from './support/assistant-ui-driver.js';
import { launchBrowser, watchProblems } from './support/browser.js';
import { buildFrontend } from './support/build-frontend.js';
import { click, expectScreenToEqualThread } from './support/chat-driver.js';
import { DemoBackend, USER } from './support/demo-backend.js';
import { randomWalk } from './support/random-walk.js';

let backend: DemoBackend;
let browser: Browser;
let context: BrowserContext;
let page: Page;
let problems: string[];
let titles: string[];
/** Set by the tests that make requests fail, each of which the browser logs. */
let breaksRequests: boolean;

beforeAll(async () => {
  backend = await DemoBackend.start(await buildFrontend('assistant-ui'));
  browser = await launchBrowser();
}, 600_000);

afterAll(async () => {
  await browser?.close();
  await backend?.close();
});

beforeEach(async () => {
  [titles, breaksRequests] = [[], false];
  context = await browser.newContext({ reducedMotion: 'reduce' });
  problems = watchProblems(context);
  await context.exposeFunction('onTitle', (title) => titles.push(title));
  await context.addInitScript(`Object.defineProperty(document, 'title', { set: (title) => onTitle(title) })`);
  page = await context.newPage();
  await assistantUi.open(page, backend.origin);
});

afterEach(async () => {
  await context.close();
  await backend.reset();
  expect(problems.filter((problem) => !(breaksRequests && problem.includes('Failed to load resource')))).toEqual([]);
});

const send = (text: string) => assistantUi.send(page, text, click);
const see = (text: string | RegExp, tab = page) =>
  tab.getByRole('main').getByText(text).filter({ visible: true }).first().waitFor();
const atRest = (tab = page) => expectScreenToEqualThread(assistantUi, tab, backend);
const shown = async () => (await assistantUi.messages(page)).map(({ text }) => text);
const prompt = () => assistantUi.prompts(page);
const chats = () => page.getByRole('navigation', { name: 'Chats' });
const serverToolRuns = () => backend.toolRuns.map(({ method, args }) => [method, args]);

async function chat(text: string, answer: string | RegExp) {
  await send(text);
  await see(answer);
  return atRest();
}

async function startHeldAnswer() {
  const held = backend.holdNextAnswer();
  await send('Hello');
  await see('I am a');
  return held;
}

/** Answers the matching requests with `handle` until the returned function is called. */
async function intercept(url: string | RegExp, handle: (route: Route) => unknown) {
  breaksRequests = true;
  await context.route(url, handle);
  return () => context.unroute(url, handle);
}

/** Stores a thread as another client would. */
async function post(threadId: string, content: string, tools = []) {
  const response = await fetch(`${backend.origin}/agui/support`, {
    method: 'POST',
    headers: { authorization: `Bearer ${USER}`, 'content-type': 'application/json' },
    body: JSON.stringify({ threadId, runId: 'r', tools, messages: [{ id: 'm', role: 'user', content }] }),
  });
  await response.text();
}

describe('the screen equals the thread', () => {
  it('renders Markdown, and shows the answer of a subagent once, also after a reload', async () => {
    await button(page, 'Show my orders').click();
    await page.getByRole('cell', { name: 'Gooseneck kettle' }).waitFor();
    await chat('What is the return policy?', 'ask_policy');
    await page.reload();
    await atRest();
    expect((await shown()).join().match(/within 30 days/g)).toHaveLength(1);
  });

  it('shows all that was stored of a stopped answer, and that it was stopped', async () => {
    await startHeldAnswer();
    await button(page, 'Stop').click();
    expect((await atRest()).status).toBe('cancelled');
    await page.reload();
    await see('Stopped');
    expect(await shown()).toEqual(['Hello', 'I am a']);
  });

  it('keeps the error of a failed run over a reload and later turns', async () => {
    const { turns } = await chat('Fail halfway', 'Let me look into');
    await see(turns[0].error.message);
    await chat('Where is order 1001?', 'Order 1001: shipped');
    await page.reload();
    await see(turns[0].error.message);
  });

  it('regenerates an early turn, with a way back to the later ones', async () => {
    await chat('Hello', 'scripted model');
    await chat('Where is order 1001?', 'arrives on Tuesday');
    await button(page, 'Regenerate').first().click();
    await see('2 / 2');
    expect(await shown()).toHaveLength(2);
    await button(page, 'Previous version').click();
    await see('arrives on Tuesday');
    await chat('Where is order 1003?', 'Paper filters');
    expect(await shown()).toHaveLength(6);
  });
});

describe('approvals and questions', () => {
  it('shows the arguments, and refunds the order of an edit that was made during the approval', async () => {
    await chat('Refund order 1003', 'Allow the call');
    await prompt().getByText('1003').waitFor();
    await assistantUi.edit(page, 0, 'Refund order 1002', click);
    await prompt().getByText('1002').waitFor();
    await button(page, 'Approve').click();
    await see('approved by alice');
    expect(serverToolRuns()).toEqual([['refund', { orderId: '1002' }]]);
  });

  it('has a form for a question, which can be answered after a reload or dismissed', async () => {
    await chat('Reschedule order 1001', 'On which day');
    await button(page, 'Dismiss').click();
    await see('picked no day');
    await chat('Reschedule order 1001', 'On which day');
    await page.reload();
    await assistantUi.answer(page, true, click);
    await see('arrives on Friday');
  });

  it('keeps what is typed during an approval, and the approval while offline', async () => {
    breaksRequests = true;
    await chat('Refund order 1002', 'Allow the call');
    await messageBox(page).fill('Show my orders');
    await messageBox(page).press('Enter');
    await see('Answer the open request');
    await context.setOffline(true);
    await button(page, 'Approve').click();
    await see('cannot be reached');
    await context.setOffline(false);
    await button(page, 'Approve').click();
    await see(/is refunded/);
    await button(page, 'Send').click();
    await page.getByRole('cell', { name: 'refunded' }).waitFor();
    expect(serverToolRuns().map(([method]) => method)).toEqual(['refund', 'list']);
  });

  it('says that a decision lost to an earlier one', async () => {
    const { threadId } = await chat('Refund order 1002', 'Allow the call');
    const other = await context.newPage();
    await assistantUi.open(other, `${backend.origin}/?thread=${threadId}`);
    await button(other, 'Deny').click();
    await see('denied by alice', other);
    await button(page, 'Approve').click();
    await see('Your answer was not used');
    await see('denied by alice');
    expect(serverToolRuns()).toEqual([]);
  });
});

describe('a frontend tool', () => {
  const SET_TITLE = { name: 'set_title', description: 'Set the title', parameters: { type: 'object' } };

  it('runs once when two tabs open a thread that waits for it', async () => {
    await post('waiting', 'Set the title to Tea', [SET_TITLE]);
    const other = await context.newPage();
    await assistantUi.open(other, backend.origin);
    await Promise.all([page, other].map((tab) => tab.goto(`${backend.origin}/?thread=waiting`)));
    await Promise.all([page, other].map((tab) => atRest(tab)));
    expect(await shown()).toEqual(['Set the title to Tea', 'The title is set.']);
    expect(titles).toEqual(['Tea']);
  });

  it('runs once when it waits beside an approval', async () => {
    await post('waiting', 'Set the title to Tea and refund order 1002', [SET_TITLE]);
    await page.goto(`${backend.origin}/?thread=waiting`);
    await atRest();
    await page.reload();
    await button(page, 'Approve').click();
    await see(/is refunded/);
    expect(titles).toEqual(['Tea']);
  });

  /** Leaves the page after the tool has run, and before the server has its result. */
  async function loseResult() {
    const restore = await intercept(/agui\/support/, (route) =>
      route.request().postData().includes('The title is set.') ? route.abort() : route.fallback(),
    );
    await send('Set the title to Tea');
    await until(() => titles.length);
    const address = page.url();
    await page.goto('about:blank');
    await restore();
    return address;
  }

  it('does not run again after a reload that cut off its result', async () => {
    await page.goto(await loseResult());
    await atRest();
    expect(await shown()).toEqual(['Set the title to Tea', 'The title is set.']);
    expect(titles).toEqual(['Tea']);
  });

  it('does not run again in another tab, which says that the outcome is unknown', async () => {
    const address = await loseResult();
    const other = await context.newPage();
    await assistantUi.open(other, address);
    await see('Outcome unknown', other);
    expect(titles).toEqual(['Tea']);
  });
});

describe('failures', () => {
  it('says that the history did not load, sends nothing without it, and retries', async () => {
    await chat('Hello', 'scripted model');
    const restore = await intercept(/agui\/threads\/[^/]+$/, (route) => route.fulfill({ status: 503 }));
    await page.reload();
    await see('The server has a problem (503)');
    await messageBox(page).fill('Where is order 1001?');
    expect(await button(page, 'Send').isDisabled()).toBe(true);
    await restore();
    await button(page, 'Reload the chat').click();
    await see('scripted model');
    await button(page, 'Send').click();
    await see('arrives on Tuesday');
    expect((await atRest()).turns).toHaveLength(2);
  });

  it('gives back a message and an edit that were not sent', async () => {
    await chat('Hello', 'scripted model');
    await intercept(/agui\/support/, (route) => route.fulfill({ status: 429, json: { message: 'Slow down.' } }));
    await send('Second');
    await see('Slow down.');
    await until(async () => (await messageBox(page).inputValue()) === 'Second');
    const refusal = page.waitForResponse(/agui\/support/);
    await assistantUi.edit(page, 0, 'Edited', click);
    await refusal;
    await see('Slow down.');
    await button(page, 'Send').waitFor();
    expect(await page.getByLabel('Edited message').inputValue()).toBe('Edited');
    await button(page, 'Cancel').click();
    await atRest();
  });

  it('does not let a cut answer look finished, and gets the rest when it is back online', async () => {
    const held = await startHeldAnswer();
    const restore = await intercept(/\/events$/, (route) => route.fulfill({ status: 500 }));
    backend.dropConnections();
    await see('The connection was lost before this answer ended.');
    await restore();
    held.release();
    await context.setOffline(true);
    await context.setOffline(false);
    await see('scripted model');
    await atRest();
  });

  it('says that a thread is gone, and does not start it anew', async () => {
    breaksRequests = true;
    await backend.client.deleteThread((await chat('Hello', 'scripted model')).threadId);
    await send('Still there?');
    await see('This chat has been deleted');
    expect(await backend.newestThread()).toBeUndefined();
    await button(page, 'Start a new chat').click();
    await see('How can I help?');
  });
});

describe('around the chat', () => {
  it('leaves an answer going in a new chat, and comes back to it', async () => {
    const held = await startHeldAnswer();
    await button(page, 'New chat').click();
    await see('How can I help?');
    await button(page, 'Hello').click();
    await see('I am a');
    held.release();
    expect((await atRest()).status).toBe('completed');
    await page.goBack();
    await see('How can I help?');
  });

  it('pages a long list, renames a thread, and deletes the open one', async () => {
    await Promise.all(Array.from({ length: 32 }, (_, index) => post(`t${index}`, `Chat ${index}`)));
    const oldest = (await backend.client.listThreads({ limit: 32 })).threads.at(-1);
    await page.reload();
    await button(page, 'Show more').click();
    await button(page, oldest.title).click();
    await see('scripted model');
    expect((await messageBox(page).boundingBox()).y).toBeLessThan(page.viewportSize().height);

    await button(page, `Options for ${oldest.title}`).click();
    await page.getByRole('menuitem', { name: 'Rename' }).click();
    await page.getByLabel('Title', { exact: true }).fill('Tea');
    await page.keyboard.press('Enter');
    await page.getByRole('heading', { name: 'Tea' }).waitFor();
    expect(
      await chats()
        .getByRole('button', { name: /^Options/ })
        .count(),
    ).toBe(32);

    page.once('dialog', (dialog) => void dialog.accept());
    await button(page, 'Options for Tea').click();
    await page.getByRole('menuitem', { name: 'Delete' }).click();
    await see('How can I help?');
    await button(page, 'Tea').waitFor({ state: 'detached' });
    expect((await backend.client.listThreads({ limit: 32 })).threads).toHaveLength(31);
  });

  it('leaves nothing behind on sign-out, and refuses a wrong token', async () => {
    breaksRequests = true;
    await chat('Set the title to Tea', 'The title is set.');
    await button(page, 'Sign out').click();
    await signIn(page, 'mallory');
    await see('The token is wrong');
    expect([page.url(), await page.evaluate(() => sessionStorage.length)]).toEqual([`${backend.origin}/`, 0]);
    await signIn(page, ' bob ');
    await see('How can I help?');
    expect(await page.getByText('Set the title to Tea').count()).toBe(0);
  });

  it('fits a phone, with a long word and a table', async () => {
    await page.setViewportSize({ width: 320, height: 640 });
    await chat('Show my orders', 'Paper filters');
    await chat(`Refund order 1002 ${'x'.repeat(200)}`, 'Allow the call');
    const offScreen = await page
      .locator('main button:visible, .bubble, table')
      .evaluateAll((all) =>
        all.map((each) => each.getBoundingClientRect()).filter((box) => box.left < 0 || box.right > 320),
      );
    expect(offScreen).toEqual([]);

    await button(page, 'Show chats').click();
    await button(page, 'New chat').click();
    await see('How can I help?');
    expect(await chats().isVisible()).toBe(false);
  });
});

it('survives a random walk', async () => {
  breaksRequests = true;
  await page.close();
  const frontendTool = { name: 'set_title', request: 'Set the title to Tea', runs: () => titles.length };
  await randomWalk({ driver: assistantUi, backend, context, url: backend.origin, seed: 1, frontendTool });
}, 600_000);
