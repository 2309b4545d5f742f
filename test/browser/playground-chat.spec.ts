import { AguiPlaygroundModule } from 'nestjs-agui/playground';
import { startApp, type TestApp } from '../support/app.js';
import { Gate } from '../support/chat-agents.js';
import { playgroundApp } from './support/playground-agents.js';
import { usePlayground } from './support/playground.js';

const openUrl = usePlayground();
let app: TestApp;
let gate: Gate;
beforeAll(async () => {
  app = await startApp({ ...playgroundApp, imports: [AguiPlaygroundModule.forRoot()] });
  gate = app.nest.get(Gate);
});
afterAll(() => app.close());
beforeEach(() => void (gate.runs = []));

const open = (agent: string, options = {}) => openUrl(`${app.origin}/agui-playground#agent=${agent}`, options);

describe('a conversation', () => {
  it('asks for a token, and says when it is refused', async () => {
    const ui = await open('echo', { token: null });
    await ui.signIn('');
    await ui.page.getByRole('alert').getByText('did not accept').waitFor();
    ui.expectFailedRequests(/401/);

    await ui.signIn(`Bearer ${ui.user}`);
    await ui.ask('hello', 'Turn 1: hello');
    await ui.button('Change token').click();
    await ui.page.getByLabel('Bearer token').waitFor();
    expect(await ui.page.evaluate(() => JSON.stringify([sessionStorage, localStorage]))).not.toContain(ui.user);
  });

  it('shows every kind of event as it arrives', async () => {
    const ui = await open('echo');
    await ui.page.getByLabel('Agent').selectOption('planner');
    await ui.send('Plan a trip');

    const inner = ui.transcript.locator('.subagent', { hasText: 'routes' }).locator('.subagent', { hasText: 'fares' });
    await inner.getByText('Fares start at €59.').waitFor();
    await inner.getByRole('img', { name: 'running' }).waitFor();
    await ui.sees('searching');
    const state = await ui.tab('State');
    await state.getByText('"Vienna"').waitFor();

    gate.open();
    await ui.idle();
    await state.getByText('"cheapest"').waitFor();
    await inner.getByRole('img', { name: 'done' }).waitFor();
    await ui.transcript.locator('.step', { hasText: 'Research' }).getByRole('img', { name: 'done' }).waitFor();
    await ui.transcript.getByRole('heading', { name: 'Two ways to go' }).waitFor();
    await ui.transcript.getByRole('cell', { name: '€140' }).waitFor();
    for (const name of ['Reasoning', /^search/, /map\.focus/])
      await ui.transcript.getByRole('button', { name }).click();
    for (const text of ['Compare price', '"to":', '"routes":', '"zoom":', 'compared', 'No forecast'])
      await ui.sees(text);
    await ui.sees('planner-1 · 120 in · 45 out');

    const events = await ui.tab('Events');
    await events.getByLabel('Filter events').fill('custom');
    await events.getByRole('button', { name: /^[\d.]+ m?s CUSTOM map\.focus$/ }).click();
    await events.getByText('"zoom":').waitFor();
    expect(await events.getByText('RUN_STARTED').count()).toBe(0);

    await ui.page.reload();
    for (const text of ['Fares start at €59.', 'compared', 'Two ways to go']) await ui.sees(text);
    await (await ui.tab('Runs')).getByRole('listitem').getByText('120 in').waitFor();
  });

  it('continues the same answer after a reload', async () => {
    const ui = await open('slow');
    await ui.send('go');
    await ui.sees('First half.');
    await ui.page.reload();
    await ui.sees('First half.');
    await ui.button('Stop').waitFor();
    gate.open();
    await ui.idle();
    expect(await ui.transcript.locator('.said').allInnerTexts()).toEqual(['First half. Second half.']);
    expect(gate.runs).toHaveLength(1);
  });

  it('continues the same answer after the connection drops', async () => {
    const ui = await open('slow');
    await ui.send('go');
    await ui.sees('First half.');
    await ui.page.context().setOffline(true);
    app.nest.getHttpServer().closeAllConnections();
    await ui.page.getByText('Reconnecting').waitFor();
    gate.open();
    await ui.page.context().setOffline(false);
    await ui.idle();
    expect(await ui.transcript.locator('.said').allInnerTexts()).toEqual(['First half. Second half.']);
    ui.expectFailedRequests(/net::ERR_/);
  });

  it('stops a run on the server and keeps its text', async () => {
    const ui = await open('slow');
    await ui.send('go');
    await ui.sees('First half.');
    await ui.button('Stop').click();
    await ui.sees('Stopped');
    expect(gate.runs[0].signal.aborted).toBe(true);
    await ui.page.reload();
    await ui.sees(/^First half\.$/);
  });

  it('edits and regenerates on a branch that survives a reload', async () => {
    const ui = await open('echo');
    for (const [turn, text] of ['one', 'two', 'three'].entries()) await ui.ask(text, `Turn ${turn + 1}: ${text}`);
    const edit = async (index: number, text: string) => {
      await ui.button('Edit message').nth(index).click();
      await ui.page.getByLabel('Edited message').fill(text);
      await ui.page.keyboard.press('Enter');
      await ui.sees(`Turn ${index + 1}: ${text}`);
      await ui.idle();
    };
    await edit(1, 'second');
    expect(await ui.transcript.locator('.said').allInnerTexts()).toEqual(['Turn 1: one', 'Turn 2: second']);
    await edit(0, 'first');

    await ui.button('Regenerate').click();
    await (await ui.tab('Runs')).getByText('completed').nth(5).waitFor();
    await ui.page.reload();
    await ui.sees('Turn 1: first');
    expect(await ui.transcript.locator('.said').allInnerTexts()).toEqual(['Turn 1: first']);
  });

  it("shows a run's error beside the text that came before it", async () => {
    const ui = await open('broken');
    await ui.ask('go', 'Let me look.');
    expect(await ui.transcript.getByRole('alert').innerText()).toBe('The model is not answering. model_unavailable');
  });

  it('keeps what users and models write as text', async () => {
    const ui = await open('parrot');
    const markup = '<img src="/pixel" onerror="document.title=1"><b id="bold">x</b>';
    const text = `${markup} ![chart](https://example.com/chart.png) [run](javascript:void(0)) [site](https://example.com/)`;
    await ui.ask(text, 'parroted');
    const closed = ui.page.locator('.summary[aria-expanded="false"]');
    while ((await closed.count()) > 0) await closed.first().click();

    expect(await ui.transcript.locator('.question p').innerText()).toBe(text);
    expect(await ui.transcript.locator('.said').innerText()).toBe(`${markup} Image: chart run site`);
    expect(await ui.page.locator('img, #bold, [href^="javascript"]').count()).toBe(0);
    expect(await ui.transcript.getByRole('link', { name: 'site' }).first().getAttribute('rel')).toContain('noreferrer');
  });
});

describe('what goes with a message', () => {
  it('sends context, forwarded props and edited state', async () => {
    const ui = await open('mirror');
    const editState = async (json: string) => {
      await ui.tab('State');
      await ui.button('Edit state').click();
      await ui.page.getByLabel('State as JSON').fill(json);
      await ui.button('Save state').click();
    };
    await ui.tab('Context');
    await ui.button('Add context').click();
    await ui.page.getByLabel('Context description 1').fill('page');
    await ui.page.getByLabel('Context value 1').fill('checkout');
    await ui.page.getByLabel('Forwarded props').fill('{"locale":"de"}');
    await editState('{"cart":1}');
    await ui.ask(
      'one',
      '"state":{"cart":1},"context":[{"description":"page","value":"checkout"}],"props":{"locale":"de"}',
    );

    await editState('{"cart":');
    await ui.page.getByText('Not valid JSON').waitFor();
    await ui.button('Cancel').click();
    await editState('{"cart":2}');
    await ui.button('Edit state').waitFor();
    await ui.page.reload();
    await ui.ask('two', /"text":"two","state":\{"cart":2\}.*checkout/);
  });

  it('attaches files, shows them after a reload, and keeps them in an edit', async () => {
    const ui = await open('mirror');
    const png = await ui.page.screenshot({ clip: { x: 0, y: 0, width: 40, height: 40 } });
    // Too large for a snapshot, so the page has to fetch it with the user's token.
    const pdf = Buffer.alloc(9_000_000, '%PDF');
    await ui.page.locator('input[type=file]').setInputFiles([
      { name: 'shot.png', mimeType: 'image/png', buffer: png },
      { name: 'terms.pdf', mimeType: 'application/pdf', buffer: pdf },
      { name: 'extra.pdf', mimeType: 'application/pdf', buffer: Buffer.from('%PDF') },
    ]);
    await ui.button('Remove extra.pdf').click();
    const media = `"media":["image ${png.length}","document ${pdf.length}"]`;
    await ui.ask('see these', media);

    await ui.page.reload();
    const image = ui.transcript.getByRole('img', { name: 'shot.png' });
    expect(await image.evaluate((img: HTMLImageElement) => img.decode().then(() => img.naturalWidth))).toBe(40);
    await ui.button('Edit message').click();
    await ui.page.getByLabel('Edited message').fill('look again');
    await ui.button('Send edit').click();
    await ui.sees('"text":"look again"');
    await ui.sees(media);
  });

  it('gives a refused message back', async () => {
    const ui = await open('echo');
    await ui.messageBox.fill('listen');
    await ui.page
      .locator('input[type=file]')
      .setInputFiles({ name: 'a.mp3', mimeType: 'audio/mpeg', buffer: Buffer.from('x') });
    await ui.button('Remove a.mp3').waitFor();
    await ui.button('Send').click();
    await ui.page.getByRole('alert').getByText('unsupported_attachment').waitFor();
    ui.expectFailedRequests(/400/);
    await ui.button('Remove a.mp3').click();
    await ui.button('Send').click();
    await ui.sees('Turn 1: listen');
  });
});

describe('the workspace', () => {
  it('lists, opens, renames, archives and deletes threads', async () => {
    const ui = await open('echo');
    const link = (name: string) => ui.page.getByRole('navigation').getByRole('link', { name });
    const act = async (action: string, title: string) => {
      await link(title).hover();
      await ui.button(`${action} ${title}`).click();
    };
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
      await app.run(
        'echo',
        { threadId: 'long', messages: [{ id: `m${turn}`, role: 'user', content: 'hi' }] },
        { user: ui.user },
      );
    }
    await ui.page.goto(`${app.origin}/agui-playground#agent=echo&thread=long`);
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

  it('does not start a thread over when its history failed to load', async () => {
    const ui = await open('echo');
    await ui.ask('one', 'Turn 1: one');
    await ui.page.route('**/events', (route) => route.fulfill({ status: 500 }), { times: 1 });
    await ui.page.reload();
    await ui.page.getByRole('alert').waitFor();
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
