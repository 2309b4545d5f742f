import { readFile } from 'node:fs/promises';
import { gate } from '../support/scripted-agent.js';
import { until } from '../support/sse.js';
import { playgroundDriver, usePlaygroundDemo } from './support/playground-demo.js';
import { Playground } from './support/playground.js';
import { randomWalk } from './support/random-walk.js';

const { open, openBeside, backend } = usePlaygroundDemo();
const refunds = () => backend().toolRuns.flatMap(({ method, args }) => (method === 'refund' ? [args] : []));

async function editState(ui: Playground, json: string) {
  await ui.tab('State');
  await ui.button('Edit state').click();
  await ui.page.getByLabel('State as JSON').fill(json);
}

it('runs the demo at the address that it prints', async () => {
  const ui = await open();
  expect(ui.page.url()).toContain(/http:\S+playground/.exec(backend().demo.welcome)[0]);
  await ui.audit('welcome');
  await ui.ask('Where is order 1001?', /Order 1001 \(/);
  await ui.ask('What time is it?', 'Your browser says');
  await ui.send('Cancel order 1003');
  await ui.button('Decline').click();
  await ui.sees('I left the order as it is.');
  await ui.send('Cancel order 1003');
  await ui.button('Decline').waitFor();
  await ui.ask('Show my orders', 'Paper filters');
  await ui.transcript.getByRole('button', { name: /^confirm_action.*skipped/ }).waitFor();
});

it('ends a random walk with the stored thread on screen, and no tool run twice', async () => {
  const ui = await open('support', { token: null });
  const url = ui.page.url();
  await randomWalk({ driver: playgroundDriver, backend: backend(), context: ui.page.context(), url, seed: 18 });
  ui.expectFailedRequests(/net::ERR_/);
}, 240_000);

describe('after a reload', () => {
  it('steps, subagents, custom events, sources and files look as they did live', async () => {
    const ui = await open('tour');
    const outline = async () =>
      (await ui.transcript.ariaSnapshot()).replace(/ ?[\d.]+ m?s\b/g, '').replace(/\n *- text:$/, '');
    // With the read that follows a run held back, the screen has only what the stream said.
    const held = gate();
    await ui.page.route('**/threads/*', (route) => held.opened.then(() => route.continue()), { times: 1 });
    await ui.send('Show me');
    await ui.sees('orders.csv');
    const live = await outline();
    for (const text of ['think', 'warehouse', 'The courier did not answer.', 'confetti']) expect(live).toContain(text);
    held.open();

    await ui.reload();
    await ui.button('Regenerate').waitFor();
    expect((await outline()).slice(0, live.length)).toBe(live);
    const source = ui.transcript.getByRole('list', { name: 'Sources' }).getByRole('link', { name: 'AG-UI events' });
    expect(await source.getAttribute('href')).toMatch(/^https:/);
    const download = ui.page.waitForEvent('download');
    await ui.transcript.getByRole('link', { name: 'orders.csv' }).click();
    expect(await readFile(await (await download).path(), 'utf8')).toContain('1001,189');
    await ui.audit('tour');
  });

  it('a failure and a stop stay, and each run opens', async () => {
    const ui = await open();
    await ui.ask('Fail halfway', 'provider_unavailable');
    const held = backend().holdNextAnswer();
    await ui.send('Hello');
    await held.reached;
    await ui.button('Stop').click();
    await ui.sees('Stopped');

    await ui.reload();
    for (const text of ['Let me look into', 'provider_unavailable', 'I am a', 'Stopped']) await ui.sees(text);
    const failed = (await ui.tab('Runs')).getByRole('listitem').filter({ hasText: 'provider_unavailable' });
    await failed.getByRole('button', { name: /^Failed/ }).click();
    await ui.button('Show the thread up to here').click();
    await ui.button('Show the newest').waitFor();
    expect(await ui.questions()).toEqual(['Fail halfway']);
    await ui.audit('endings');
  });

  it('an edited approval shows the arguments that ran, who approved and why', async () => {
    const ui = await open();
    await ui.send('Refund order 1001');
    await ui.button('Edit arguments').click();
    await ui.page.getByLabel('Order id').fill('1002');
    await ui.page.getByLabel('Reason').fill('Wrong number');
    await ui.reload();
    await ui.button('Use the original').waitFor();
    await ui.audit('approval');
    await ui.button('Approve').click();

    for (const next of [() => ui.reload(), () => ui.audit('edited')]) {
      await ui.sees(/^Order 1002 .* is refunded/);
      await ui.sees(/Approved by alice.*Wrong number/);
      await ui.transcript.getByRole('button', { name: 'refund_order {"orderId":"1002"} edited done' }).click();
      await ui.sees('"1001"');
      expect(await ui.transcript.innerText()).not.toContain('The user changed');
      await next();
    }
    expect(refunds()).toEqual([{ orderId: '1002' }]);
  });
});

describe('branches', () => {
  it('keep the turns that an edit or a regeneration replaced', async () => {
    const ui = await open();
    await ui.ask('Show my orders', 'Paper filters');
    await ui.send('Refund order 1002');
    await ui.button('Approve').click();
    await ui.sees(/is refunded/);
    await ui.idle();
    await ui.button('Regenerate').first().click();
    await ui.sees('2 / 2');
    await ui.edit(0, 'Where is order 1003?');
    await ui.sees('3 / 3');

    await ui.reload();
    for (const shown of ['2 / 3', '1 / 3']) {
      await ui.button('Previous version').click();
      await ui.sees(shown);
    }
    await ui.focuses('Previous version');
    await ui.sees('Approved by alice');
    await ui.audit('branches');
    await ui.button('Show the newest').click();
    await ui.sees('3 / 3');
    await ui.button('Previous version').click();
    await ui.sees('2 / 3');
    await ui.ask('Where is order 1001?', /Order 1001 \(/);
    expect(await ui.questions()).toEqual(['Show my orders', 'Where is order 1001?']);
    expect(await ui.button('Show the newest').count()).toBe(0);
    expect(refunds()).toHaveLength(1);
  });
});

describe('a stale tab', () => {
  it('catches up and appends', async () => {
    const ui = await open();
    await ui.ask('Show my orders', 'Paper filters');
    await (await openBeside(ui)).ask('Where is order 1001?', /Order 1001 \(/);
    await ui.ask('Where is order 1003?', /Order 1003 \(/);
    expect(await ui.questions()).toEqual(['Show my orders', 'Where is order 1001?', 'Where is order 1003?']);
  });

  it('is told that its decision lost to an earlier one', async () => {
    const ui = await open();
    await ui.ask('Refund order 1002', 'Approval needed');
    const other = await openBeside(ui);
    await other.button('Reject').click();
    await other.sees('Rejected by alice');
    await ui.button('Approve').click();
    await ui.alerts('Your answer was not used');
    await ui.sees('Rejected by alice');
    await ui.audit('lost-decision');
    expect(refunds()).toEqual([]);
  });

  it('does not ask again what another tab of the browser has answered', async () => {
    const ui = await open();
    await ui.ask('Cancel order 1003', 'Please confirm');
    const other = new Playground(await ui.page.context().newPage(), []);
    await playgroundDriver.open(other.page, ui.page.url());
    await other.sees('confirm_action');
    await ui.button('Decline').click();
    await other.sees('I left the order as it is.');
    expect(await other.button('Decline').count()).toBe(0);
  });

  it('is told that its thread is gone, and keeps the message', async () => {
    const ui = await open();
    await ui.ask('Show my orders', 'Paper filters');
    const link = ui.page.url();
    await backend().client.deleteThread((await backend().newestThread()).threadId);
    await ui.send('Where is order 1001?');
    await ui.alerts('This thread is gone');
    await ui.page.getByText('None yet.').waitFor();
    await ui.audit('gone');
    expect(await backend().newestThread()).toBeUndefined();

    await ui.button('Start a new thread').click();
    await ui.button('Send').click();
    await ui.sees(/Order 1001 \(/);
    await ui.page.goto(link);
    await ui.alerts('This thread is gone');
    ui.expectFailedRequests(/404/);
  });
});

it('says that a message sent during an approval waits', async () => {
  const ui = await open();
  await ui.ask('Refund order 1002', 'Approval needed');
  await ui.page.getByLabel('Reason').fill('Broken');
  await ui.ask('Are you there?', 'This message waits');
  await ui.audit('held');
  await ui.button('Approve').click();
  await ui.sees(/Approved by alice.*Broken/);
  expect(await ui.transcript.getByText('This message waits').count()).toBe(0);
});

describe('a refund that needs a manager', () => {
  async function askAndOpenInbox() {
    const ui = await open();
    await ui.ask('Refund order 1004', 'Waiting for approval');
    const manager = await open('support', { token: 'manager' });
    await manager.page.getByRole('link', { name: 'Approvals 1' }).click();
    await manager.page.getByRole('form').getByText('Asked by alice').waitFor();
    return { ui, manager };
  }

  it("is decided in the manager's inbox, and the requester's thread goes on by itself", async () => {
    const { ui, manager } = await askAndOpenInbox();
    expect(await ui.page.getByRole('form').getByRole('button').allInnerTexts()).toEqual(['Withdraw']);
    await ui.audit('waits-for-other');
    await manager.button('Edit arguments').click();
    await manager.page.getByLabel('Order id').fill('1002');
    await manager.page.getByLabel('Reason').fill('Only the kettle');
    await manager.page.reload();
    await manager.button('Use the original').waitFor();
    await manager.audit('inbox');
    await manager.button('Approve').dblclick();
    await manager.page.getByText('You approved refund_order for alice.').waitFor();
    await manager.page.getByText('Nothing waits for you.').waitFor();

    await ui.sees(/Approved by manager.*Only the kettle/);
    await ui.sees(/^Order 1002 .* is refunded/);
    expect(refunds()).toEqual([{ orderId: '1002' }]);
    await manager.page.getByLabel('Approvals to show').selectOption('All');
    await manager.page.getByRole('article').getByText('Ran', { exact: true }).waitFor();
    await manager.audit('inbox-decided');
  });

  it('can be withdrawn, and a decision after that is refused in words', async () => {
    const { ui, manager } = await askAndOpenInbox();
    await ui.button('Withdraw').click();
    await ui.sees('Withdrawn by alice');
    await manager.button('Approve').click();
    await manager.alerts('Your answer was not used');
    await manager.page.getByText('Nothing waits for you.').waitFor();
    manager.expectFailedRequests(/409/);
    expect(refunds()).toEqual([]);
  });
});

describe('the state', () => {
  it('stays empty through a regeneration once it was cleared', async () => {
    const ui = await open();
    await ui.ask('Where is order 1001?', /Order 1001 \(/);
    await ui.ask('Hello', 'I am a scripted model');
    await editState(ui, '{}');
    await ui.button('Save state').click();
    await ui.button('Edit state').waitFor();
    await ui.button('Regenerate').last().click();
    await ui.sees('2 / 2');
    expect(await (await ui.tab('State')).locator('.json').innerText()).toBe('{}');
    expect((await backend().newestThread()).state).toEqual({});
  });

  it('shows a conflict with a run or another tab, and is overwritten only on request', async () => {
    const ui = await open();
    await editState(ui, '{"mine":1}');
    await ui.ask('Where is order 1001?', /Order 1001 \(/);
    await ui.alerts('The state has changed');
    await ui.audit('state-conflict');
    await ui.button('Edit the new state').click();
    expect(await ui.page.getByLabel('State as JSON').inputValue()).toContain('Espresso');

    const { threadId } = await backend().newestThread();
    await backend().client.updateThread(threadId, { state: { theirs: 2 } });
    await ui.page.getByLabel('State as JSON').fill('{"mine":3}');
    await ui.button('Save state').click();
    await ui.page.getByRole('tabpanel').getByText('"theirs":').waitFor();
    expect((await backend().newestThread()).state).toEqual({ theirs: 2 });
    await ui.button('Overwrite it').click();
    await until(async () => JSON.stringify((await backend().newestThread()).state) === '{"mine":3}');
  });
});

it('names a refused file, and a declared tool that the agent would ignore', async () => {
  const ui = await open();
  await ui.messageBox.fill('Listen');
  const file = { name: 'memo.mp3', mimeType: 'audio/mpeg', buffer: Buffer.from('x') };
  await ui.page.locator('input[type=file]').setInputFiles(file);
  await ui.button('Remove memo.mp3').waitFor();
  await ui.button('Send').click();
  await ui.alerts(/^memo\.mp3 could not be sent: this agent does not take audio/);
  ui.expectFailedRequests(/400/);
  expect(ui.page.url()).not.toContain('thread=');

  const tools = await ui.tab('Tools');
  await tools.getByLabel('Name', { exact: true }).fill('refund_order');
  await tools.getByLabel('Description').fill('Refund');
  await ui.button('Add tool').click();
  await ui.alerts('has a server tool named refund_order');
  await ui.audit('refusals');
});
