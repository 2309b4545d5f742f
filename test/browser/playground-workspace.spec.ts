import { Gate } from '../support/chat-agents.js';
import { usePlaygroundApp } from './support/playground-app.js';

const { open, app } = usePlaygroundApp();
let gate: Gate;
beforeEach(() => {
  gate = app().nest.get(Gate);
  gate.runs = [];
});

describe('the workspace', () => {
  it('lists, opens, renames, archives and deletes threads', async () => {
    const ui = await open('echo');
    const link = (name: string) => ui.thread(name);
    const act = async (action: string, title: string) => (await ui.threadButton(action, title)).click();
    await ui.ask('apples', 'Turn 1: apples');
    await ui.button('New thread').click();
    await ui.ask('pears', 'Turn 1: pears');
    await link('apples').click();
    await ui.sees('Turn 1: apples');
    await ui.page.goBack();
    await ui.sees('Turn 1: pears');

    await act('Rename', 'apples');
    await ui.page.getByLabel('Thread title').fill('Fruit');
    await ui.page.keyboard.press('Enter');
    await act('Archive', 'Fruit');
    await link('Fruit').waitFor({ state: 'detached' });
    await act('Delete', 'pears');
    await ui.button('Delete').click();
    await ui.page.getByText('None yet.').waitFor();
    expect(await ui.transcript.count()).toBe(0);
    await ui.button('Archived threads').click();
    await link('Fruit').waitFor();
  });

  it('draws a long thread from its end, and the rest as it is scrolled to', async () => {
    const ui = await open('echo');
    for (let turn = 1; turn <= 60; turn++) {
      await app().run(
        'echo',
        { threadId: 'long', messages: [{ id: `m${turn}`, role: 'user', content: 'hi' }] },
        { user: ui.user },
      );
    }
    await ui.page.goto(`${app().origin}/agui-playground#agent=echo&thread=long`);
    await ui.sees('Turn 60: hi');
    expect(await ui.page.getByRole('article').count()).toBeLessThan(60);

    await ui.page.waitForFunction(() => {
      document.querySelector('.transcript .scroller').scrollBy(0, -500);
      return document.querySelectorAll('article').length === 60;
    });
    await ui.ask('last', 'Turn 61: last');
    await ui.button('Scroll to the end').waitFor({ state: 'detached' });
  });

  it('leaves a reader who has scrolled up in place while an answer grows', async () => {
    const ui = await open('planner', { viewport: { width: 1360, height: 420 } });
    await ui.send('Plan a trip');
    await ui.sees('Fares start');
    const question = ui.transcript.getByText('Plan a trip');
    await question.scrollIntoViewIfNeeded();
    const before = await question.boundingBox();
    gate.open();
    await ui.idle();
    expect(Math.abs((await question.boundingBox()).y - before.y)).toBeLessThan(2);
  });

  it("shows where the model's history was cut, also after a reload", async () => {
    const ui = await open('forgetful');
    for (const text of ['one', 'two', 'three']) await ui.ask(text, new RegExp(`I remember .*${text}`));
    const cutTurn = ui.page.getByRole('article').filter({ hasText: 'no longer given the turns above' });
    await cutTurn.getByText('I remember three.').waitFor();
    await ui.reload();
    await cutTurn.getByText('I remember three.').waitFor();
    await ui.audit('history-cut');
  });

  it('does not start a thread over when its history failed to load', async () => {
    const ui = await open('echo');
    await ui.ask('one', 'Turn 1: one');
    await ui.page.route('**/threads/*', (route) => route.fulfill({ status: 500 }), { times: 1 });
    await ui.page.reload();
    await ui.page.getByText('This thread could not be loaded.').waitFor();
    ui.expectFailedRequests(/500/);
    await ui.ask('two', 'Turn 2: two');
  });

  it('works by keyboard alone', async () => {
    const ui = await open('slow');
    const { keyboard } = ui.page;
    await keyboard.type('one');
    await keyboard.press('Shift+Enter');
    await keyboard.type('two');
    await keyboard.press('Enter');
    await ui.sees('First half.');
    await keyboard.press('Escape');
    await ui.sees('Stopped');
    expect(gate.runs[0].text).toBe('one\ntwo');

    await keyboard.press('Tab');
    await keyboard.press('ArrowRight');
    await ui.page.getByRole('tabpanel', { name: 'State' }).waitFor();
  });

  it('fits a phone, with the side panels as drawers', async () => {
    const ui = await open('planner', { viewport: { width: 360, height: 700 } });
    await ui.send('Plan a trip');
    await ui.sees('Fares start');
    gate.open();
    await ui.idle();
    const overflows = (selector: string) => ui.page.$eval(selector, (box) => box.scrollWidth > box.clientWidth);
    expect([await overflows('html'), await overflows('.transcript .scroller')]).toEqual([false, false]);

    await ui.button('Inspector').click();
    await ui.page.getByRole('dialog').getByText('RUN_FINISHED').waitFor();
    await ui.page.keyboard.press('Escape');
    await ui.button('Threads').click();
    await ui.button('New thread').click();
    await ui.page.getByRole('dialog').waitFor({ state: 'hidden' });
    await ui.page.getByRole('heading', { name: 'planner' }).waitFor();
  });

  it("follows the system's theme until another is chosen", async () => {
    const ui = await open('echo', { colorScheme: 'dark' });
    const background = () => ui.page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    expect(await background()).toBe('rgb(20, 20, 24)');
    await ui.button('Switch to light theme').click();
    await ui.page.reload();
    await ui.messageBox.waitFor();
    expect(await background()).toBe('rgb(255, 255, 255)');
  });
});
