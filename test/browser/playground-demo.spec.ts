import { startDemo, type Demo } from '../../examples/demo/demo.js';
import { freshDatabase } from '../support/database.js';
import { usePlayground } from './support/playground.js';

const open = usePlayground();
let demo: Demo;
beforeAll(async () => {
  demo = await startDemo({ database: freshDatabase(), logger: false });
});
afterAll(() => demo.close());

it('runs the demo at the address that it prints', async () => {
  const ui = await open(/http:\S+playground/.exec(demo.welcome)[0], { token: 'alice' });
  await ui.page.getByLabel('Agent').selectOption('support');
  await ui.ask('Where is order 1001?', /Order 1001 \(/);
  await ui.ask('What time is it?', 'Your browser says');
  await ui.send('Cancel order 1003');
  await ui.button('Decline').click();
  await ui.sees('I left the order as it is.');
  await ui.send('Refund order 1002');
  await ui.button('Approve').click();
  await ui.sees(/Order 1002 .* is refunded/);

  await ui.page.getByLabel('Agent').selectOption('tour');
  await ui.ask('Show me', 'That was the tour.');
  for (const text of ['Raw event', 'confetti', 'All in stock.', 'The courier did not answer.']) await ui.sees(text);
});
