import assert from 'node:assert/strict';
import { assertSame } from '../assert-same.js';
import { approve, call, shownResult, type ContractCase } from '../case.js';
import { frontendTools as tools } from '../tools.js';
import { approvalFlow } from './approval-flow.js';

export const approvalCases: ContractCase[] = [
  ...approvalFlow({
    whose: "the module's",
    feature: 'approvals',
    agent: 'plain',
    tool: 'refund',
    logged: (key) => `refund:${key}:alice`,
  }),
  {
    name: 'runs an approved @AguiTool with the edited arguments',
    needs: ['approvals'],
    async run(stage) {
      stage.replies({ calls: [call('refund', 'a')] }, 'Refunded.');
      const chat = stage.chat();
      await chat.answer((await chat.say('Refund')).interrupts, { approved: true, editedArgs: { key: 'b' } });
      assertSame(stage.tools.executions, ['refund:b:alice']);
      assert.match(shownResult(stage.lastRequest, 'refund'), /refund result for b/);
    },
  },
  {
    name: 'completes a step that mixes a server tool, a frontend tool and two approvals',
    needs: ['approvals', 'frontendTools', 'parallelCalls'],
    wire: true,
    async run(stage) {
      stage.replies(
        { calls: [call('refund', 'a'), call('stock', 'tea'), call('locate', 'me'), call('refund', 'b')] },
        'All done.',
        'Welcome.',
      );
      const chat = stage.chat('plain', { tools });
      const paused = await chat.say('Do it all');
      assertSame(stage.tools.executions, ['stock:tea:alice']);

      chat.addResult(paused.call('locate').id, 'Ghent');
      assert.equal((await chat.answer(paused.interrupts, approve, approve)).text, 'All done.');
      assert.match(shownResult(stage.lastRequest, 'locate'), /Ghent/);
      assert.equal(stage.lastRequest.results.length, 4);
      assert.equal((await chat.say('Thanks')).text, 'Welcome.');
      assertSame(stage.tools.executions.toSorted(), ['refund:a:alice', 'refund:b:alice', 'stock:tea:alice']);
    },
  },
];
