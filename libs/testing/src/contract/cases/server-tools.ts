import assert from 'node:assert/strict';
import { assertSame } from '../assert-same.js';
import { call, shownResult, type ContractCase } from '../case.js';
import { toolSecret } from '../tools.js';

export const serverToolCases: ContractCase[] = [
  {
    name: 'offers an @AguiTool with its schema, and runs it as the user',
    needs: ['serverTools'],
    async run(stage) {
      stage.replies({ calls: [call('stock', 'tea')] }, 'Plenty.');
      const run = await stage.chat('plain', { user: 'bob' }).say('Count');
      const offered = stage.lastRequest.tools.find(({ name }) => name === 'stock');
      assert.equal(offered?.description, 'Count the stock of a product');
      assert.match(JSON.stringify(offered.parameters), /"key"/);
      assertSame(stage.tools.executions, ['stock:tea:bob']);
      assert.equal(run.resultOf(run.call('stock').id), 'stock result for tea');
      assert.match(shownResult(stage.lastRequest, 'stock'), /stock result for tea/);
    },
  },
  {
    name: 'returns arguments that break the schema to the model as an error',
    needs: ['serverTools'],
    async run(stage) {
      stage.replies({ calls: [call('stock', { nested: 5 })] }, 'Sorry.');
      const run = await stage.chat().say('Count');
      assert.equal(run.text, 'Sorry.');
      assert.ok(run.resultOf(run.call('stock').id));
      assert.match(shownResult(stage.lastRequest, 'stock'), /key/);
      assertSame(stage.tools.executions, []);
    },
  },
  {
    name: 'keeps the error of an @AguiTool from client and model',
    needs: ['serverTools'],
    async run(stage) {
      stage.replies({ calls: [call('stock', 'boom')] }, 'That failed.');
      const run = await stage.chat().say('Count');
      assert.equal(run.text, 'That failed.');
      assert.ok(!run.mentions(toolSecret) && !shownResult(stage.lastRequest, 'stock').includes(toolSecret));
    },
  },
  {
    name: 'lets the model change shared state, and read it on a later turn',
    needs: ['serverTools'],
    async run(stage) {
      stage.replies(
        { calls: [{ name: 'update_agui_state', args: { updates: '{"theme":"dark"}' } }] },
        'Changed.',
        { calls: [{ name: 'get_agui_state' }] },
        'It is dark.',
      );
      const chat = stage.chat();
      chat.client.setState({ page: 'orders' });
      await chat.say('Go dark');
      assertSame(chat.client.state, { page: 'orders', theme: 'dark' });

      chat.client.setState({});
      await chat.say('Which theme?');
      assert.match(shownResult(stage.lastRequest, 'get_agui_state'), /orders.*dark/s);
    },
  },
  {
    name: 'shows the model client context only when it asks',
    needs: ['serverTools'],
    async run(stage) {
      stage.replies({ calls: [{ name: 'get_agui_context' }] }, { calls: [{ name: 'get_forwarded_props' }] }, 'Seen.');
      await stage.chat().say('Where am I?', {
        context: [{ description: 'page', value: 'checkout-page' }],
        forwardedProps: { locale: 'nl-BE' },
      });
      assert.doesNotMatch(JSON.stringify(stage.provider.requests[0].body), /checkout-page|nl-BE/);
      assert.match(shownResult(stage.lastRequest, 'get_agui_context'), /checkout-page/);
      assert.match(shownResult(stage.lastRequest, 'get_forwarded_props'), /nl-BE/);
    },
  },
];
