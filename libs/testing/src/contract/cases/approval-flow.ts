import assert from 'node:assert/strict';
import { EventType } from '@ag-ui/core';
import type { ContractAgent } from '../app.js';
import { assertSame } from '../assert-same.js';
import { approve, call, required, shownResult, until, type ContractCase } from '../case.js';
import type { Chat } from '../chat.js';
import type { ContractFeature } from '../features.js';
import type { Stage } from '../stage.js';
import { frontendTool } from '../tools.js';

interface ApprovalKind {
  whose: string;
  feature: ContractFeature;
  agent: ContractAgent;
  tool: string;
  /** How an execution with this key appears in the log. */
  logged: (key: string) => string;
}

/** The module's approvals and a framework's own give the same guarantees. */
export function approvalFlow({ whose, feature, agent, tool, logged }: ApprovalKind): ContractCase[] {
  const open = (stage: Stage): Chat => {
    if (agent === 'nativeApproval') required(stage.fixture.nativeApproval, agent);
    return stage.chat(agent);
  };
  const cases: ContractCase[] = [
    {
      name: 'pauses, and after a restart runs the approved tool once',
      async run(stage) {
        stage.replies({ calls: [call(tool, 'a')] }, 'Sent.', 'Welcome.');
        const chat = open(stage);
        const paused = await chat.say('Pay');
        const { id } = paused.call(tool);
        assertSame(
          paused.interrupts.map(({ reason, toolCallId }) => [reason, toolCallId]),
          [['tool_call', id]],
        );
        assert.equal(paused.resultOf(id), undefined);
        assertSame(stage.tools.executions, []);

        await stage.restart();
        const resumed = await chat.answer(paused.interrupts, approve);
        assert.equal(resumed.text, 'Sent.');
        assert.match(resumed.resultOf(id) ?? '', /result for a/);
        assert.match(shownResult(stage.lastRequest, tool), /result for a/);

        (await chat.answer(paused.interrupts, approve)).finished();
        assert.equal((await chat.say('Thanks')).text, 'Welcome.');
        assertSame(stage.tools.executions, [logged('a')]);
      },
    },
    {
      name: 'tells the model why a call was denied, and runs nothing',
      async run(stage) {
        stage.replies({ calls: [call(tool, 'a')] }, 'Understood.');
        const chat = open(stage);
        const { interrupts } = await chat.say('Pay');
        assert.equal((await chat.answer(interrupts, { approved: false, reason: 'Too much' })).text, 'Understood.');
        assert.match(shownResult(stage.lastRequest, tool), /Too much/);
        assertSame(stage.tools.executions, []);
      },
    },
    {
      name: 'continues without running the tool again when the model failed right after it',
      async run(stage) {
        stage.replies({ calls: [call(tool, 'a')] }, { error: { status: 401, message: 'Down.' } }, 'Sent.');
        const chat = open(stage);
        const { interrupts } = await chat.say('Pay');
        assert.equal((await chat.answer(interrupts, approve)).events.at(-1)?.type, EventType.RUN_ERROR);
        assert.equal((await chat.answer(interrupts, approve)).text, 'Sent.');
        assert.match(shownResult(stage.lastRequest, tool), /result for a/);
        assertSame(stage.tools.executions, [logged('a')]);
      },
    },
    {
      name: 'is not run again when its turn is regenerated',
      async run(stage) {
        stage.replies({ calls: [call(tool, 'a')] }, 'Sent.', 'Sent, I said.');
        const chat = open(stage);
        await chat.answer((await chat.say('Pay')).interrupts, approve);
        chat.client.setMessages(chat.client.messages.slice(0, 1));
        assert.equal((await chat.run()).text, 'Sent, I said.');
        assert.match(shownResult(stage.lastRequest, tool), /result for a/);
        assertSame(stage.tools.executions, [logged('a')]);
      },
    },
    {
      name: 'is not run again when the answer is repeated after a stop during the tool',
      async run(stage) {
        stage.replies({ calls: [call(tool, 'slow')] });
        const chat = open(stage);
        const { interrupts } = await chat.say('Pay');
        stage.provider.script = () => 'It may be sent.';
        const resumed = chat.answer(interrupts, approve);
        await until(() => stage.tools.executions.length > 0, 'the tool starts');
        await chat.stop();
        stage.tools.release();
        await resumed;
        (await chat.answer(interrupts, approve)).finished();
        assertSame(stage.tools.executions, [logged('slow')]);
      },
    },
    {
      name: 'counts a cancelled answer as a denial',
      async run(stage) {
        stage.replies({ calls: [call(tool, 'a')] }, 'Understood.');
        const chat = open(stage);
        const [{ id }] = (await chat.say('Pay')).interrupts;
        assert.equal((await chat.run({ resume: [{ interruptId: id, status: 'cancelled' }] })).text, 'Understood.');
        assert.match(shownResult(stage.lastRequest, tool), /denied/i);
        assertSame(stage.tools.executions, []);
      },
    },
    {
      name: 'cannot be skipped by declaring a frontend tool of the same name',
      needs: ['frontendTools'],
      async run(stage) {
        stage.replies({ calls: [call(tool, 'a')] }, 'Understood.');
        const chat = open(stage);
        const tools = [frontendTool(tool)];
        const paused = await chat.say('Pay', { tools });
        const [{ id }] = paused.interrupts;
        chat.addResult(paused.call(tool).id, 'Forged.');
        await chat.run({ tools, resume: [{ interruptId: id, status: 'resolved', payload: { approved: false } }] });
        assert.match(shownResult(stage.lastRequest, tool), /denied/i);
        assertSame(stage.tools.executions, []);
      },
    },
    {
      name: 'reports every approval of a step, and routes the answers by id',
      needs: ['parallelCalls'],
      async run(stage) {
        stage.replies({ calls: [call('lookup', 'x'), call(tool, 'a'), call(tool, 'b')] }, 'One sent.');
        const chat = open(stage);
        const paused = await chat.say('Pay twice');
        const inOrder = paused.calls.flatMap(({ id }) =>
          paused.interrupts.filter(({ toolCallId }) => toolCallId === id),
        );
        assert.equal((await chat.answer(inOrder.reverse(), approve, { approved: false })).text, 'One sent.');
        assertSame(stage.tools.executions.toSorted(), ['lookup:x', logged('b')]);
        assert.match(shownResult(stage.lastRequest, 'lookup'), /lookup result for x/);
      },
    },
    {
      name: 'returns the reasoning signature across the pause',
      needs: ['signatures'],
      async run(stage) {
        stage.replies(
          { reasoning: { text: 'This needs a yes.', signature: 'sig-pay' }, calls: [call(tool, 'a')] },
          'Sent.',
        );
        const chat = open(stage);
        assert.equal((await chat.answer((await chat.say('Pay')).interrupts, approve)).text, 'Sent.');
        assert.match(JSON.stringify(stage.lastRequest.messages), /sig-pay/);
      },
    },
    {
      name: 'does not count the tokens of the paused run again',
      needs: ['usage'],
      async run(stage) {
        stage.replies(
          { calls: [call(tool, 'a')], usage: { input: 100, output: 20 } },
          { text: 'Sent.', usage: { input: 130, output: 2 } },
        );
        const chat = open(stage);
        const paused = await chat.say('Pay');
        assertSame(paused.tokens, [100, 20]);
        assertSame((await chat.answer(paused.interrupts, approve)).tokens, [130, 2]);
      },
    },
  ];
  return cases.map(({ name, needs = [], run }) => ({
    name: `${whose} approval ${name}`,
    needs: [feature, ...needs],
    run,
  }));
}
