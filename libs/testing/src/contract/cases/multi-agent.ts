import assert from 'node:assert/strict';
import { EventType } from '@ag-ui/core';
import { assertSame } from '../assert-same.js';
import { call, instructions, required, shownResult, type ContractCase } from '../case.js';

export const multiAgentCases: ContractCase[] = [
  {
    name: 'shows a handoff as a tool call with a result, and the thread goes on',
    needs: ['handoffs'],
    async run(stage) {
      const handoff = required(stage.fixture.handoff, 'handoff').call;
      stage.replies({ calls: [handoff] }, 'Specialist here.', 'Welcome.');
      const chat = stage.chat('handoff');
      const run = await chat.say('I need a specialist');
      assertSame(run.pendingToolCallIds, []);
      assert.notEqual(run.resultOf(run.call(handoff.name).id), undefined);
      assert.equal(run.text, 'Specialist here.');
      assert.ok(stage.lastRequest.instructions.includes(instructions.specialist));
      assert.equal((await chat.say('Thanks')).text, 'Welcome.');
    },
  },
  {
    name: "gives the target of a handoff the run's tools",
    needs: ['handoffs', 'serverTools'],
    async run(stage) {
      stage.replies(
        { calls: [required(stage.fixture.handoff, 'handoff').call] },
        { calls: [call('stock', 'tea')] },
        'Plenty.',
      );
      assert.equal((await stage.chat('handoff').say('Count')).text, 'Plenty.');
      assert.ok(stage.lastRequest.instructions.includes(instructions.specialist));
      assertSame(stage.tools.executions, ['stock:tea:alice']);
    },
  },
  {
    name: "attributes a subagent's text and calls to it, and keeps them out of the parent's history",
    needs: ['subagents'],
    async run(stage) {
      const delegate = required(stage.fixture.subagent, 'subagent').call('Find a');
      stage.replies({ calls: [delegate] }, { calls: [call('lookup', 'a')] }, 'My findings.', 'Summary.', 'Welcome.');
      const chat = stage.chat('subagent');
      const run = await chat.say('Delegate');
      run.finished();
      const parentCall = run.call(delegate.name).id;
      const started = run.of(EventType.SUBAGENT_STARTED);
      assertSame(
        started.map(({ name, parentToolCallId }) => [name, parentToolCallId]),
        [['researcher', parentCall]],
      );
      const [{ subagentRunId }] = started;
      assert.equal(run.call('lookup').subagentRunId, subagentRunId);
      assert.equal(run.textOf(subagentRunId), 'My findings.');
      assert.equal(run.of(EventType.SUBAGENT_FINISHED).length, 1);
      assert.match(run.resultOf(parentCall) ?? '', /My findings/);
      assert.equal(run.text, 'Summary.');
      assert.match(shownResult(stage.lastRequest, delegate.name), /My findings/);

      assert.equal((await chat.say('Thanks')).text, 'Welcome.');
      const calls = stage.lastRequest.messages.flatMap((message) =>
        message.role === 'assistant' ? message.calls : [],
      );
      assertSame(
        calls.map(({ name }) => name),
        [delegate.name],
      );
    },
  },
  {
    name: "counts a subagent's tokens once",
    needs: ['subagents', 'usage'],
    async run(stage) {
      stage.replies(
        { calls: [required(stage.fixture.subagent, 'subagent').call('Find a')], usage: { input: 100, output: 1 } },
        { text: 'My findings.', usage: { input: 20, output: 30 } },
        { text: 'Summary.', usage: { input: 3, output: 200 } },
      );
      assertSame((await stage.chat('subagent').say('Delegate')).tokens, [123, 231]);
    },
  },
];
