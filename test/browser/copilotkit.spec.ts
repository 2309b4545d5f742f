import { until } from '../support/sse.js';
import { describeFrontend, type Frontend } from './support/describe-frontend.js';

const copilotKit: Frontend = {
  name: 'copilotkit',
  newThreadErrors: [],
  messages: (page) => page.getByTestId(/^copilot-(user|assistant)-message$/),
  stopButton: (page) => page.getByTestId('copilot-send-button').filter({ has: page.locator('.lucide-square') }),
  async send(page, text) {
    await page.getByTestId('copilot-chat-textarea').fill(text);
    await page
      .getByTestId('copilot-send-button')
      .filter({ has: page.locator('.lucide-arrow-up') })
      .click();
  },
  async edit(page, text, newText) {
    const message = page.getByTestId('copilot-user-message').filter({ hasText: text });
    page.once('dialog', (dialog) => void dialog.accept(newText));
    await message.hover();
    await message.getByTestId('copilot-edit-button').click();
  },
};

describeFrontend(copilotKit, (current) => {
  it.each(['multi-route', 'single-route'])(
    'stops a run and manages its thread on the %s transport',
    async (transport) => {
      const { app, page, user, threadId, see, chat } = current();
      const stored = () => app.json(`/threads/${threadId}`, { user });
      const paths = new Set();
      if (transport === 'single-route') {
        // The client falls back to one address when the first request gets no 2xx.
        await page.route('**/copilotkit/info', (route) => route.fulfill({ status: 300 }));
        await page.reload();
      }

      await chat('one', 'Heard: one.');
      page.on('request', (request) => request.method() === 'GET' || paths.add(new URL(request.url()).pathname));
      await copilotKit.send(page, 'slow');
      await see('First half,');
      await copilotKit.stopButton(page).click();
      await until(async () => !(await stored()).activeRunId);
      await page.reload();
      await see('First half,');

      page.once('dialog', (dialog) => void dialog.accept('Tea'));
      await page.getByRole('button', { name: 'Rename' }).click();
      await until(async () => (await stored()).title === 'Tea');
      await page.getByRole('button', { name: 'Delete' }).click();
      await until(async () => (await stored()).code === 'thread_not_found');
      expect(paths.has('/copilotkit')).toBe(transport === 'single-route');
      expect(paths.has('/copilotkit/agent/support/run')).toBe(transport === 'multi-route');
    },
  );
});
