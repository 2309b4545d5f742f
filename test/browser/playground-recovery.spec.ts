import { AguiService } from 'nestjs-agui';
import type { Route } from 'playwright-core';
import { until } from '../support/sse.js';
import { usePlaygroundDemo } from './support/playground-demo.js';
import type { Playground } from './support/playground.js';

const { open, backend, seed } = usePlaygroundDemo();
const unavailable = (route: Route) => route.fulfill({ status: 503 });
const titles = async (archived = false) =>
  (await backend().client.listThreads({ archived })).threads.map(({ title }) => title);

async function setUpRequests(ui: Playground) {
  await ui.tab('Context');
  await ui.button('Add context').click();
  await ui.page.getByLabel('Context value 1').fill('secret');
  await ui.page.getByLabel('Forwarded props').fill('{"secret":1}');
  const tools = await ui.tab('Tools');
  await tools.getByLabel('Name', { exact: true }).fill('secret_tool');
  await tools.getByLabel('Description').fill('Secret');
  await ui.button('Add tool').click();
  await ui.ask('Show my orders', 'Paper filters');
  await ui.messageBox.fill('secret draft');
}

async function expectNothingLeft(ui: Playground) {
  await ui.page.getByText('None yet.').waitFor();
  expect(ui.page.url()).not.toContain('thread=');
  expect(await ui.page.evaluate(() => JSON.stringify([sessionStorage, localStorage]))).not.toMatch(/secret|alice/);
  const request = ui.page.waitForRequest((sent) => sent.method() === 'POST');
  await ui.ask('Hello', 'I am a scripted model');
  expect((await request).postData()).not.toContain('secret');
  await backend().demo.app.get(AguiService).erase({ userId: 'bob' });
}

describe('the token', () => {
  const expire = (ui: Playground) =>
    ui.page.route('**/agui/**', (route) =>
      route.request().headers().authorization === 'Bearer alice' ? route.continue({ headers: {} }) : route.continue(),
    );

  it("takes all of a user's things with it on signing out", async () => {
    const ui = await open();
    await setUpRequests(ui);
    await ui.button('Sign out').click();
    await ui.signIn('bob');
    await expectNothingLeft(ui);
  });

  it('can be renewed with nothing lost, but not by another user', async () => {
    const ui = await open();
    await setUpRequests(ui);
    await expire(ui);
    await ui.button('Send').click();
    await ui.alerts('no longer accepts your token');
    await ui.audit('expired');
    await ui.signIn('tökén');
    await ui.alerts('a character that a token cannot have');

    // The demo has one token for each user, so the route stands in for a second one of alice's.
    await ui.page.route('**/agui/**', (route) => {
      const headers = route.request().headers();
      if (headers.authorization !== 'Bearer renewed') return route.fallback();
      return route.continue({ headers: { ...headers, authorization: 'Bearer alice' } });
    });
    await ui.signIn('renewed');
    await ui.sees('Paper filters');
    expect(await ui.messageBox.inputValue()).toBe('secret draft');

    await ui.page.unrouteAll();
    await ui.page.reload();
    await ui.alerts('no longer accepts your token');
    await ui.signIn('bob');
    await expectNothingLeft(ui);
    ui.expectFailedRequests(/40[14]/);
  });
});

describe('the page says what is wrong, and recovers by itself', () => {
  it('from a 503 and from a hang at load', async () => {
    const ui = await open();
    await ui.ask('Show my orders', 'Paper filters');
    await ui.page.clock.install();
    const skipUntil = (text: string) =>
      until(() => ui.page.clock.fastForward(3000).then(() => ui.page.getByText(text).first().isVisible()));
    await ui.page.route('**/agui/agents', unavailable);
    await ui.page.reload();
    await ui.alerts('The server is not available (HTTP 503). Trying again');
    await ui.audit('unavailable');

    await ui.page.route('**/agui/agents', () => {});
    await skipUntil('did not answer in time');
    await ui.page.route('**/threads/*', unavailable);
    await ui.page.unroute('**/agui/agents');
    await skipUntil('This thread could not be loaded.');
    await ui.page.unroute('**/threads/*');
    await skipUntil('Paper filters');
    expect(await ui.page.getByRole('alert').count()).toBe(0);
    ui.expectFailedRequests(/503/);
  });

  it('from 90 seconds offline during an answer', async () => {
    const ui = await open();
    await ui.page.clock.install();
    const held = backend().holdNextAnswer();
    await ui.send('Hello');
    await ui.sees('I am a');
    await ui.page.context().setOffline(true);
    backend().dropConnections();
    await ui.alerts('The server cannot be reached. Trying again');
    await ui.page.clock.fastForward(90_000);
    await ui.audit('offline');
    held.release();
    await ui.page.context().setOffline(false);
    await ui.sees('I am a scripted model');
    await ui.page.getByRole('alert').waitFor({ state: 'detached' });
    ui.expectFailedRequests(/net::ERR_/);
  });

  it.each([
    ['arrives late', true],
    ['never arrives', false],
  ])('from a reload just after a first message that %s', async (_, arrives) => {
    const ui = await open();
    await ui.page.route('**/agui/support?*', () => {}, { times: 1 });
    const sent = ui.page.waitForRequest((request) => request.method() === 'POST');
    await ui.send('Show my orders');
    const request = await sent;
    const notFound = ui.page.waitForResponse((response) => response.status() === 404);
    await ui.page.reload();
    await notFound;
    if (arrives) await ui.page.request.fetch(request);
    else await ui.button('Send').click();
    await ui.sees('Paper filters');
    expect([await ui.messageBox.inputValue(), await titles()]).toEqual(['', ['Show my orders']]);
    ui.expectFailedRequests(/404/);
  });
});

it('keeps typed work through a failure, another thread, another tab of the inspector and a reload', async () => {
  const ui = await open();
  const field = (label: string) => ui.page.getByLabel(label, { exact: true });
  await ui.ask('Show my orders', 'Paper filters');
  await ui.page.route('**/agui/**', (route) =>
    route.request().method() === 'GET' ? route.continue() : route.fulfill({ status: 500 }),
  );
  await ui.edit(0, 'an edit');
  await ui.alerts('HTTP 500');
  await (await ui.threadButton('Rename', 'Show my orders')).click();
  await field('Thread title').fill('a title');
  await ui.page.keyboard.press('Enter');
  await ui.page.getByRole('navigation').getByRole('alert').waitFor();
  await ui.messageBox.fill('a message');
  await ui.tab('Context');
  await field('Forwarded props').fill('{"half');
  await ui.tab('Tools');
  await field('Name').fill('a_tool');
  await ui.tab('State');
  await ui.button('Edit state').click();
  await field('State as JSON').fill('{"a state');
  await ui.audit('drafts');

  await ui.button('New thread').click();
  expect(await ui.messageBox.inputValue()).toBe('');
  await ui.page.goBack();
  await ui.reload();
  const typed = ['Edited message', 'Thread title', 'Message'].map((label) => field(label).inputValue());
  expect(await Promise.all(typed)).toEqual(['an edit', 'a title', 'a message']);
  for (const [tab, label, text] of [
    ['Context', 'Forwarded props', '{"half'],
    ['Tools', 'Name', 'a_tool'],
    ['State', 'State as JSON', '{"a state'],
  ]) {
    await ui.tab(tab);
    expect(await field(label).inputValue()).toBe(text);
  }
  ui.expectFailedRequests(/500/);
});

describe('the thread list', () => {
  it('takes a double click as one action', async () => {
    await seed(['one', 'two', 'three']);
    const ui = await open();
    const held = backend().holdNextAnswer();
    /** With time for the first click to take effect, as a hand gives it. */
    const doubleClick = async (button: ReturnType<Playground['button']>, hasActed: () => Promise<unknown>) => {
      await button.click();
      await hasActed();
      await ui.page.mouse.down({ clickCount: 2 });
      await ui.page.mouse.up({ clickCount: 2 });
    };
    await doubleClick(await ui.threadButton('Delete', 'three'), () => ui.button('Keep').waitFor());
    await ui.button('Keep').click();
    await doubleClick(await ui.threadButton('Archive', 'three'), () =>
      ui.thread('three').waitFor({ state: 'detached' }),
    );
    await ui.messageBox.fill('Hello');
    await doubleClick(ui.button('Send'), () => ui.sees('I am a'));
    held.release();
    await ui.sees('I am a scripted model');
    expect([await titles(), await titles(true)]).toEqual([['Hello', 'two', 'one'], ['three']]);
  });

  it('stays as long as it was, filters, and keeps the keyboard near', async () => {
    await seed(['fail early', ...Array.from({ length: 64 }, (_, at) => `Thread ${at + 1}`)]);
    const ui = await open();
    const { keyboard } = ui.page;
    const rows = (count: number) => until(async () => (await ui.thread(/./).count()) === count);
    const press = async (...keys: string[]) => {
      for (const key of keys) await keyboard.press(key);
    };
    await ui.button('Show more').press('Enter');
    await ui.focuses('Thread 34');
    await press('ArrowDown');
    await ui.focuses('Thread 33');
    await press('Tab', 'Enter');
    await keyboard.type(' renamed');
    await press('Enter');
    await ui.focuses('Thread 33 renamed');
    await rows(60);
    await press('Tab', 'Tab', 'Tab', 'Tab', 'Tab');
    await ui.focuses('Archived threads');

    await (await ui.threadButton('Delete', 'Thread 20')).press('Enter');
    await press('Tab', 'Enter');
    await ui.focuses('Thread 19');
    await press('Enter');
    await ui.sees('That was');
    await rows(60);
    await ui.edit(0, 'Again');
    await ui.sees('2 / 2');
    await ui.focuses('Message');

    await ui.page.getByLabel('Search threads').fill(' RENAMED thread');
    await rows(1);
    await ui.page.getByRole('heading', { name: 'Thread 19' }).waitFor();
    await ui.page.getByLabel('Thread status').selectOption('Failed');
    await ui.page.getByText('No thread matches.').waitFor();
    await ui.page.getByLabel('Search threads').fill('');
    await ui.thread('fail early Failed').waitFor();
    await ui.audit('filters');
  });

  it('stays open on a phone when a rename is cancelled, and has targets for a finger', async () => {
    await seed(['one']);
    const ui = await open('support', { viewport: { width: 380, height: 760 }, hasTouch: true, isMobile: true });
    const smallTargets = () =>
      ui.page.$$eval('button, select, nav a', (nodes) =>
        nodes.flatMap((node) => {
          const { width, height } = node.getBoundingClientRect();
          return width > 0 && Math.min(width, height) < 44 ? node.outerHTML.slice(0, 100) : [];
        }),
      );
    await ui.ask('Refund order 1002', 'Approval needed');
    await ui.audit('phone');
    await ui.button('Threads').click();
    await ui.button('Rename one').click();
    await ui.page.keyboard.press('Escape');
    await ui.focuses('one');
    expect(await ui.page.getByRole('dialog').isVisible()).toBe(true);
    expect(await smallTargets()).toEqual([]);
    await ui.audit('phone-threads');
  });
});
