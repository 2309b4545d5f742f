import { describeFrontend } from './support/describe-frontend.js';

describeFrontend({
  name: 'assistant-ui',
  newThreadErrors: [expect.stringContaining('status of 404')],
  messages: (page) => page.getByRole('article').getByRole('paragraph'),
  stopButton: (page) => page.getByRole('button', { name: 'Stop' }),
  async send(page, text) {
    await page.getByLabel('Message', { exact: true }).fill(text);
    await page.getByRole('button', { name: 'Send' }).click();
  },
  async edit(page, text, newText) {
    const message = page.getByRole('article', { name: 'You' }).filter({ hasText: text });
    await message.getByRole('button', { name: 'Edit' }).click();
    await page.getByLabel('Edited message').fill(newText);
    await page.getByRole('button', { name: 'Save' }).click();
  },
});
