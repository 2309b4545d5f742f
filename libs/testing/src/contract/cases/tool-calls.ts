import assert from 'node:assert/strict';
import { EventType, type Message } from '@ag-ui/core';
import { assertSame } from '../assert-same.js';
import { call, shownResult, type ContractCase } from '../case.js';

const outline = (messages: Message[]): string[] => messages.map(({ role, id }) => `${role} ${id}`);

export const toolCallCases: ContractCase[] = [
  {
    name: "streams a call of the framework's own tool and its result, under the ids that are stored",
    async run(stage) {
      stage.replies({ text: 'Checking.', calls: [call('lookup', 'a')] }, 'Found it.');
      const chat = stage.chat();
      const run = await chat.say('Look');
      run.finished();
      const { id, deltas } = run.call('lookup');
      assertSame(JSON.parse(deltas.join('')), { key: 'a' });
      assert.match(run.resultOf(id) ?? '', /lookup result for a/);
      assert.equal(run.of(EventType.TOOL_CALL_RESULT).length, 1);
      assertSame(stage.tools.executions, ['lookup:a']);
      assertSame(
        chat.client.messages.map(({ role }) => role),
        ['user', 'assistant', 'tool', 'assistant'],
      );
      assertSame(outline((await chat.stored()).messages), outline(chat.client.messages));
    },
  },
  {
    name: 'streams arguments as they arrive',
    needs: ['streamedArguments'],
    async run(stage) {
      stage.replies({ calls: [call('lookup', 'a key that takes several deltas')] }, 'Done.');
      const { deltas } = (await stage.chat().say('Look')).call('lookup');
      assert.ok(deltas.length > 2);
      assert.equal(deltas.join(''), '{"key":"a key that takes several deltas"}');
    },
  },
  {
    name: 'tracks parallel calls with interleaved arguments by id, under one parent message',
    needs: ['parallelCalls'],
    wire: true,
    async run(stage) {
      const keys = ['the first key', 'the second, longer key'];
      stage.replies({ calls: keys.map((key) => call('lookup', key)) }, 'Both found.', 'Welcome.');
      const chat = stage.chat();
      const run = await chat.say('Look twice');
      assertSame(
        run.calls.map(({ deltas }) => JSON.parse(deltas.join('')) as unknown),
        keys.map((key) => ({ key })),
      );
      run.calls.forEach(({ id }, index) => assert.ok(run.resultOf(id)?.includes(keys[index])));
      assertSame(
        chat.client.messages.map(({ role }) => role),
        ['user', 'assistant', 'tool', 'tool', 'assistant'],
      );

      (await chat.say('Thanks')).finished();
      assertSame(
        stage.lastRequest.messages.map(({ role }) => role),
        ['user', 'assistant', 'tool', 'tool', 'assistant', 'user'],
      );
    },
  },
  {
    name: 'gives the model the result of a tool in the same run',
    async run(stage) {
      stage.replies({ calls: [call('lookup', 'a')] }, { calls: [call('lookup', 'b')] }, 'Done.');
      assert.equal((await stage.chat().say('Look')).text, 'Done.');
      assert.match(shownResult(stage.provider.requests[1], 'lookup'), /lookup result for a/);
      assert.equal(stage.lastRequest.results.length, 2);
    },
  },
];
