import type { Browser } from 'playwright-core';
import { assistantUi, button } from './support/assistant-ui-driver.js';
import { launchBrowser, openPage } from './support/browser.js';
import { buildFrontend } from './support/build-frontend.js';
import { click } from './support/chat-driver.js';
import { DemoBackend } from './support/demo-backend.js';

let backend: DemoBackend;
let browser: Browser;

beforeAll(async () => {
  backend = await DemoBackend.start(await buildFrontend('assistant-ui-minimal'));
  browser = await launchBrowser();
}, 600_000);

afterAll(async () => {
  await browser?.close();
  await backend?.close();
});

it("chats and approves through assistant-ui's own AG-UI runtime", async () => {
  const { page, problems } = await openPage(browser);
  await assistantUi.open(page, backend.origin);
  await assistantUi.send(page, 'Refund order 1002', click);
  await button(page, 'Approve').click();
  await page.getByText('is **refunded**').waitFor();
  await assistantUi.send(page, 'Where is order 1001?', click);
  await page.getByText('arrives on Tuesday').waitFor();

  expect(backend.toolRuns.map(({ method }) => method)).toEqual(['refund', 'get']);
  expect((await backend.newestThread()).turns).toHaveLength(2);
  expect(problems).toEqual([]);
});
