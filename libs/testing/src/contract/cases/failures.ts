import assert from 'node:assert/strict';
import { EventType } from '@ag-ui/core';
import type { ModelReply } from '../../provider/index.js';
import { assertSame } from '../assert-same.js';
import { assertUsable, call, transcript, until, type ContractCase } from '../case.js';
import { toolSecret } from '../tools.js';

function providerFailure(what: string, reply: ModelReply): ContractCase {
  return {
    name: `ends with a safe RUN_ERROR when the provider ${what}, and the thread goes on`,
    async run(stage) {
      stage.replies(reply);
      const chat = stage.chat();
      const run = await chat.say('Hello');
      assert.equal(run.events.at(-1)?.type, EventType.RUN_ERROR);
      assert.ok(!run.mentions('sk-secret'));
      await assertUsable(stage, chat);
    },
  };
}

export const failureCases: ContractCase[] = [
  {
    name: 'stops mid-text: closes the connection to the model and keeps the partial text',
    wire: true,
    async run(stage) {
      stage.replies({ text: 'Once upon a time', end: 'hang' });
      const chat = stage.chat();
      const running = chat.say('Tell a story');
      await until(() => chat.latest.text === 'Once upon a time', 'the text arrives');
      await chat.stop();
      (await running).finished('cancelled');
      await until(() => stage.lastRequest.aborted, 'the connection to the model closes');

      await assertUsable(stage, chat);
      assertSame(transcript(stage.lastRequest), ['user: Tell a story', 'assistant: Once upon a time', 'user: Go on']);
    },
  },
  {
    name: 'stops mid-tool: the model is not called again, and later gets a result for the call',
    wire: true,
    async run(stage) {
      stage.replies({ calls: [call('lookup', 'slow')] });
      const chat = stage.chat();
      const running = chat.say('Look');
      await until(() => stage.tools.executions.length > 0 && chat.latest.calls.length > 0, 'the tool starts');
      await chat.stop();
      (await running).finished('cancelled');
      stage.tools.release();

      await assertUsable(stage, chat);
      assert.equal(stage.provider.requests.length, 2);
      assert.equal(stage.lastRequest.messages.filter(({ role }) => role === 'tool').length, 1);
      assertSame(stage.tools.executions, ['lookup:slow']);
    },
  },
  providerFailure('answers with an error', { error: { status: 400, message: 'The key sk-secret is wrong.' } }),
  providerFailure('hangs up mid-text', { text: 'Once upon', end: 'cut' }),
  {
    name: "keeps the error of the framework's own tool from the client, and the run goes on",
    async run(stage) {
      stage.replies({ calls: [call('lookup', 'boom')] }, 'That failed.');
      const run = await stage.chat().say('Look');
      run.finished();
      assert.ok(run.resultOf(run.call('lookup').id));
      assert.ok(!run.mentions(toolSecret));
    },
  },
  {
    name: "marks the result of the framework's own tool as failed if it threw or its arguments were invalid",
    async run(stage) {
      stage.replies(
        { calls: [call('lookup', 'a')] },
        { calls: [call('lookup', 'boom')] },
        { calls: [call('lookup', 7)] },
        'That failed.',
      );
      const run = await stage.chat().say('Look');
      run.finished();
      // An adapter that does not declare statuses may send none, but never a wrong one.
      const failed = stage.capabilities.custom?.callStatuses || run.statusOf(run.calls[1].id) === 'failed';
      const statuses = run.calls.map(({ id }) => run.statusOf(id));
      assertSame(failed ? statuses : statuses.slice(0, 2), failed ? ['done', 'failed', 'failed'] : ['done', 'done']);
    },
  },
  ...['{"key":', ''].map((args): ContractCase => ({
    name: `runs nothing when the arguments are '${args}', and later turns work`,
    needs: ['serverTools'],
    async run(stage) {
      stage.replies({ calls: [{ name: 'stock', args }] }, 'Sorry.');
      const chat = stage.chat();
      await chat.say('Count');
      // Within its run a framework may send the broken call back, which this provider refuses.
      stage.provider.requests.length = 0;
      await assertUsable(stage, chat);
      assertSame(stage.tools.executions, []);
    },
  })),
];
