import { assistantUi, button, messageBox } from './support/assistant-ui-driver.js';
import { describeChatApp } from './support/describe-chat-app.js';
import { ExampleApp } from './support/example-app.js';

const app = new ExampleApp('assistant-ui', assistantUi);
const { see, chat, post, chats, serverToolRuns } = app;

beforeEach(() => app.open());

describeChatApp(app);

it('keeps what is typed during an approval, and the approval while offline', async () => {
  app.breaksRequests = true;
  await chat('Refund order 1002', 'Allow the call');
  await messageBox(app.page).fill('Show my orders');
  await messageBox(app.page).press('Enter');
  await see('Answer the open request');
  await app.context.setOffline(true);
  await button(app.page, 'Approve').click();
  await see('cannot be reached');
  await app.context.setOffline(false);
  await button(app.page, 'Approve').click();
  await see(/is refunded/);
  await button(app.page, 'Send').click();
  await app.page.getByRole('cell', { name: 'refunded' }).waitFor();
  expect(serverToolRuns().map(([method]) => method)).toEqual(['refund', 'list']);
});

it('pages a long list, renames a thread, and deletes the open one', async () => {
  await Promise.all(Array.from({ length: 32 }, (_, index) => post(`t${index}`, `Chat ${index}`)));
  const oldest = (await app.backend.client.listThreads({ limit: 32 })).threads.at(-1);
  await app.page.reload();
  await button(app.page, 'Show more').click();
  await button(app.page, oldest.title).click();
  await see('scripted model');
  expect((await messageBox(app.page).boundingBox()).y).toBeLessThan(app.page.viewportSize().height);

  await button(app.page, `Options for ${oldest.title}`).click();
  await app.page.getByRole('menuitem', { name: 'Rename' }).click();
  await app.page.getByLabel('Title', { exact: true }).fill('Tea');
  await app.page.keyboard.press('Enter');
  await app.page.getByRole('heading', { name: 'Tea' }).waitFor();
  expect(
    await chats()
      .getByRole('button', { name: /^Options/ })
      .count(),
  ).toBe(32);

  app.page.once('dialog', (dialog) => void dialog.accept());
  await button(app.page, 'Options for Tea').click();
  await app.page.getByRole('menuitem', { name: 'Delete' }).click();
  await see('How can I help?');
  await button(app.page, 'Tea').waitFor({ state: 'detached' });
  expect((await app.backend.client.listThreads({ limit: 32 })).threads).toHaveLength(31);
});
