import { REFUND, Till } from '../support/chat-agents.js';
import { usePlaygroundApp } from './support/playground-app.js';

const { open, app } = usePlaygroundApp();
let till: Till;
beforeEach(() => {
  till = app().nest.get(Till);
  till.refunds = [];
});

describe('approvals', () => {
  it('can still be given after a reload', async () => {
    const ui = await open('caller');
    await ui.send(REFUND);
    await ui.button('Approve').waitFor();
    await ui.page.reload();
    await ui.page.getByRole('form', { name: 'Approval needed refund' }).getByText('A-1', { exact: true }).waitFor();
    expect(till.refunds).toEqual([]);
    await ui.button('Approve').click();
    await ui.sees('Results: Refunded 40 for A-1');
    expect(till.refunds).toHaveLength(1);
  });

  it('take edited arguments, and keep them on screen when the server refuses', async () => {
    const ui = await open('caller');
    await ui.send(REFUND);
    await ui.button('Edit arguments').click();
    await ui.transcript.getByLabel('Amount').fill('12.5');
    await ui.page.getByLabel('Order id').fill('wrong');
    await ui.button('Approve').click();
    await ui.page.getByRole('alert').getByText('invalid_answer').waitFor();
    ui.expectFailedRequests(/400/);

    await ui.page.getByLabel('Order id').fill('A-2');
    await ui.button('Approve').click();
    await ui.sees('Results: Refunded 12.5 for A-2');
    expect(till.refunds).toEqual([{ orderId: 'A-2', amount: 12.5 }]);
  });

  it('can be given in any order beside a frontend call of the same step', async () => {
    const ui = await open('caller');
    const refund = (orderId: string) => ['refund', { orderId, amount: 5 }];
    await ui.send(JSON.stringify([refund('A-1'), refund('A-2'), ['confirm_action', { question: 'Send a receipt?' }]]));
    const form = (text: string) => ui.page.getByRole('form').filter({ hasText: text });
    await form('A-1').getByLabel('Reason').fill('Too late');
    await form('A-1').getByRole('button', { name: 'Reject' }).click();
    await form('A-2').getByRole('button', { name: 'Approve' }).click();
    await ui.sees('Your answer is sent once');
    expect(till.refunds).toEqual([]);

    await ui.button('Confirm').click();
    await ui.sees(/Results:(?=.*Too late)(?=.*Refunded 5 for A-2)(?=.*"confirmed":true)/);
    expect(till.refunds).toEqual([{ orderId: 'A-2', amount: 5 }]);
  });
});

it('marks a call that failed', async () => {
  const ui = await open('caller');
  await ui.send('[["refund", {}]]');
  await ui.transcript.getByRole('button', { name: 'refund failed' }).click();
  await ui.transcript.getByRole('heading', { name: 'Error' }).waitFor();
  expect(await ui.button('Approve').count()).toBe(0);
});

describe('questions', () => {
  it('are answered in a form made from their schema', async () => {
    const ui = await open('survey');
    await ui.ask('book', 'How would you like to travel?');
    // Required fields are empty, so the browser holds this back.
    await ui.button('Submit').click();
    await ui.page.getByLabel('Full name').fill('Test Traveller');
    await ui.page.getByLabel('Travellers').fill('2');
    for (const choice of ['aisle', 'bicycle']) await ui.page.getByLabel(choice).check();
    await ui.page.getByLabel('Stops').fill('["Linz"]');
    await ui.button('Submit').click();

    const answer = await ui.transcript.locator('.said code').innerText();
    expect(JSON.parse(answer)).toEqual({
      fullName: 'Test Traveller',
      travellers: 2,
      seat: 'aisle',
      extras: ['bicycle'],
      flexible: false,
      remark: null,
      stops: ['Linz'],
    });
  });

  it('can be skipped', async () => {
    const ui = await open('survey');
    await ui.send('book');
    await ui.button('Skip').click();
    await ui.sees('Answer: "none"');
  });
});

describe('frontend tools', () => {
  it('get_local_time answers by itself', async () => {
    const ui = await open('caller', { timezoneId: 'Asia/Tokyo' });
    await ui.ask('[["get_local_time", {}]]', /Results:.*Asia\/Tokyo/);
  });

  it('confirm_action can still be answered after a reload', async () => {
    const ui = await open('caller');
    await ui.send('[["confirm_action", {"question": "Cancel the order?"}]]');
    await ui.button('Decline').waitFor();
    await ui.page.reload();
    await ui.page.getByRole('form').getByText('Cancel the order?').waitFor();
    await ui.button('Decline').click();
    await ui.sees('Results: {"confirmed":false}');
  });

  it('a declared tool is offered, and answered by hand', async () => {
    const ui = await open('caller');
    const tools = await ui.tab('Tools');
    await tools.getByLabel('Name', { exact: true }).fill('confirm_action');
    await tools.getByLabel('Description').fill('Pick a colour');
    await ui.button('Add tool').click();
    await tools.getByText('already a tool named').waitFor();
    await tools.getByLabel('Name', { exact: true }).fill('pick_colour');
    await ui.button('Add tool').click();
    await tools.getByLabel('get_local_time').uncheck();

    const request = ui.page.waitForRequest((sent) => sent.method() === 'POST');
    await ui.send('[["pick_colour", {}]]');
    expect((await request).postDataJSON().tools.map(({ name }) => name)).toEqual(['confirm_action', 'pick_colour']);
    await ui.page.getByRole('textbox', { name: 'Result' }).fill('teal');
    await ui.button('Send result').click();
    await ui.sees('Results: teal');
  });
});
