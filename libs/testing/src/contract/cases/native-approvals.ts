import assert from 'node:assert/strict';
import { assertSame } from '../assert-same.js';
import { approve, call, instructions, required, shownResult, type ContractCase } from '../case.js';
import { approvalFlow } from './approval-flow.js';

export const nativeApprovalCases: ContractCase[] = [
  ...approvalFlow({
    whose: "the framework's",
    feature: 'nativeApprovals',
    agent: 'nativeApproval',
    tool: 'wire',
    logged: (key) => `wire:${key}`,
  }),
  {
    name: 'pauses for an approval inside a subagent, and after a restart continues there',
    needs: ['subagents', 'nestedApprovals'],
    async run(stage) {
      const delegate = required(stage.fixture.subagent, 'subagent').call('Pay the invoice');
      stage.replies(
        { calls: [delegate] },
        { calls: [call('lookup', 'x')] },
        { calls: [call('wire', 'a')] },
        'Invoice paid.',
        'All done.',
        'Welcome.',
      );
      const chat = stage.chat('subagent');
      const paused = await chat.say('Delegate');
      assertSame(
        paused.interrupts.map(({ toolCallId }) => toolCallId),
        [paused.call('wire').id],
      );
      assertSame(stage.tools.executions, ['lookup:x']);

      await stage.restart();
      assert.equal((await chat.answer(paused.interrupts, approve)).text, 'All done.');
      const [researcher, main] = stage.provider.requests.slice(-2);
      assert.ok(researcher.instructions.includes(instructions.researcher));
      assert.match(shownResult(researcher, 'wire'), /wire result for a/);
      assert.match(shownResult(main, delegate.name), /Invoice paid/);

      assert.equal((await chat.say('Thanks')).text, 'Welcome.');
      assertSame(stage.tools.executions, ['lookup:x', 'wire:a']);
    },
  },
];
