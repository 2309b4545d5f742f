import { Gate } from '../support/chat-agents.js';
import { usePlaygroundApp } from './support/playground-app.js';

const { open, app } = usePlaygroundApp();
let gate: Gate;
beforeEach(() => {
  gate = app().nest.get(Gate);
  gate.runs = [];
});

describe('a conversation', () => {
  it('asks for a token, and says when it is refused', async () => {
    const ui = await open('echo', { token: null });
    await ui.signIn('');
    await ui.page.getByRole('alert').getByText('did not accept').waitFor();
    ui.expectFailedRequests(/401/);

    await ui.signIn(`Bearer ${ui.user}`);
    await ui.ask('hello', 'Turn 1: hello');
    await ui.button('Sign out').click();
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
    app().nest.getHttpServer().closeAllConnections();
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
    await (await ui.tab('Runs')).getByText('Completed').nth(5).waitFor();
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

  it('attaches files, shows them after a reload, and keeps them when regenerating and editing', async () => {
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
    await ui.button('Regenerate').click();
    await (await ui.tab('Runs')).getByText('completed').nth(1).waitFor();
    await ui.sees(media);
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
