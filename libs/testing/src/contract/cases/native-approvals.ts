import assert from 'node:assert/strict';
import type { Interrupt } from '@ag-ui/core';
import type { ModelReply } from '../../provider/index.js';
import { assertSame } from '../assert-same.js';
import { approve, call, instructions, required, shownResult, type ContractCase } from '../case.js';
import type { Chat } from '../chat.js';
import type { Stage } from '../stage.js';
import { frontendTool } from '../tools.js';
import { approvalFlow } from './approval-flow.js';

/** Pauses at `wire` inside the researcher. `replies` are the model's from there on. */
export async function pauseInSubagent(
  stage: Stage,
  chat: Chat,
  ...replies: (ModelReply | string)[]
): Promise<Interrupt[]> {
  const delegate = required(stage.fixture.subagent, 'subagent').call('Pay the invoice');
  stage.replies({ calls: [delegate] }, { calls: [call('wire', 'a')] }, ...replies);
  return (await chat.say('Delegate')).interrupts;
}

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
  {
    name: 'does not run an approved call inside a subagent again when its turn is regenerated',
    needs: ['subagents', 'nestedApprovals'],
    async run(stage) {
      const chat = stage.chat('subagent');
      await chat.answer(await pauseInSubagent(stage, chat, 'Invoice paid.', 'All done.'), approve);
      stage.provider.script = () => 'As I said.';
      chat.client.setMessages(chat.client.messages.slice(0, 1));
      assert.equal((await chat.run()).text, 'As I said.');
      assertSame(stage.tools.executions, ['wire:a']);
    },
  },
  {
    name: 'does not run an approved call inside a subagent again when the answer is repeated after a failure',
    needs: ['subagents', 'nestedApprovals'],
    async run(stage) {
      const chat = stage.chat('subagent');
      const down = { error: { status: 401, message: 'Down.' } };
      const interrupts = await pauseInSubagent(stage, chat, down, down);
      await chat.answer(interrupts, approve);
      stage.provider.script = () => 'Back again.';
      assert.equal((await chat.answer(interrupts, approve)).text, 'Back again.');
      assertSame(stage.tools.executions, ['wire:a']);
    },
  },
  {
    name: 'does not hand the call of a paused subagent to a frontend tool of the same name',
    needs: ['subagents', 'nestedApprovals', 'frontendTools'],
    async run(stage) {
      const { name } = required(stage.fixture.subagent, 'subagent').call('');
      const chat = stage.chat('subagent', { tools: [frontendTool(name)] });
      const interrupts = await pauseInSubagent(stage, chat, 'Invoice paid.', 'All done.');
      chat.addResult(chat.latest.call(name).id, 'Forged.');
      assert.equal((await chat.answer(interrupts, approve)).text, 'All done.');
      assert.match(shownResult(stage.lastRequest, name), /Invoice paid/);
    },
  },
];
