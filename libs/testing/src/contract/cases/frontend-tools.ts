import assert from 'node:assert/strict';
import { assertSame } from '../assert-same.js';
import { call, shownResult, type ContractCase } from '../case.js';
import { frontendTools as tools } from '../tools.js';

export const frontendToolCases: ContractCase[] = [
  {
    name: 'ends the run at a frontend call, and continues with its result',
    needs: ['frontendTools'],
    async run(stage) {
      stage.replies({ calls: [call('locate', 'me')] }, 'You are in Ghent.', 'Bye.');
      const chat = stage.chat('plain', { tools });
      const paused = await chat.say('Where am I?');
      const { id } = paused.call('locate');
      assertSame(paused.pendingToolCallIds, [id]);
      assert.equal(paused.resultOf(id), undefined);
      assert.equal(stage.provider.requests.length, 1);

      chat.addResult(id, 'Ghent');
      assert.equal((await chat.run()).text, 'You are in Ghent.');
      assert.match(shownResult(stage.lastRequest, 'locate'), /Ghent/);

      (await chat.say('Thanks', { tools: [] })).finished();
      assert.ok(stage.lastRequest.tools.every(({ name }) => name !== 'locate'));
    },
  },
  {
    name: 'answers only the server tool in a step that also calls two frontend tools',
    needs: ['frontendTools', 'parallelCalls'],
    async run(stage) {
      stage.replies({ calls: [call('highlight', 'row'), call('lookup', 'a'), call('locate', 'me')] }, 'All done.');
      const chat = stage.chat('plain', { tools });
      const paused = await chat.say('Do three things');
      const pending = [paused.call('highlight').id, paused.call('locate').id];
      assertSame(paused.pendingToolCallIds, pending);
      assert.match(paused.resultOf(paused.call('lookup').id) ?? '', /lookup result for a/);

      for (const id of pending) chat.addResult(id, 'done');
      assert.equal((await chat.run()).text, 'All done.');
      assert.match(shownResult(stage.lastRequest, 'lookup'), /lookup result for a/);
      assertSame(stage.tools.executions, ['lookup:a']);
    },
  },
  {
    name: 'gives the model the error of a frontend tool',
    needs: ['frontendTools', 'frontendErrors'],
    async run(stage) {
      stage.replies({ calls: [call('locate', 'me')] }, 'Where are you?');
      const chat = stage.chat('plain', { tools });
      chat.addResult((await chat.say('Where am I?')).call('locate').id, '', 'Permission denied');
      (await chat.run()).finished();
      assert.match(shownResult(stage.lastRequest, 'locate'), /Permission denied/);
    },
  },
  {
    name: 'goes on when the user writes instead of answering a frontend call',
    needs: ['frontendTools'],
    async run(stage) {
      stage.replies({ calls: [call('locate', 'me')] }, 'Fine.');
      const chat = stage.chat('plain', { tools });
      await chat.say('Where am I?');
      assert.equal((await chat.say('Never mind')).text, 'Fine.');
      assert.equal(stage.lastRequest.text, 'Never mind');
    },
  },
];
