import type { Page } from 'playwright-core';
import type { ChatDriver } from './chat-driver.js';
import { USER } from './demo-backend.js';

export const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
export const messageBox = (page: Page) => page.getByLabel('Message', { exact: true });

export async function signIn(page: Page, token = USER) {
  await page.getByLabel('Bearer token').fill(token);
  await button(page, 'Sign in').click();
}

export const assistantUi: ChatDriver = {
  async open(page, url) {
    await page.goto(url);
    await signIn(page);
    await messageBox(page).waitFor();
  },
  async send(page, text, press) {
    await messageBox(page).fill(text);
    await press(button(page, 'Send'));
  },
  stopButton: (page) => button(page, 'Stop'),
  async edit(page, index, text, press) {
    await button(page, 'Edit').nth(index).click();
    await page.getByLabel('Edited message').fill(text);
    await press(button(page, 'Save'));
  },
  regenerate: (page, press) => press(button(page, 'Regenerate').last()),
  prompts: (page) => page.getByRole('region', { name: /^(Approval|Question)$/ }),
  async answer(page, accept, press) {
    const prompt = assistantUi.prompts(page).first();
    await prompt.waitFor();
    if (await prompt.getByLabel('day').count()) await prompt.getByLabel('day').selectOption('Friday');
    await press(prompt.getByRole('button', { name: accept ? /Approve|Answer/ : /Deny|Dismiss/ }));
  },
  messages: (page) =>
    page
      .locator('.bubble, .markdown')
      .evaluateAll((all) =>
        all.map((each) => ({ role: each.matches('.bubble') ? 'user' : 'assistant', text: each.textContent })),
      ),
};
