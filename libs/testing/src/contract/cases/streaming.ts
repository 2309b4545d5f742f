import assert from 'node:assert/strict';
import { EventType } from '@ag-ui/core';
import { tokenOf } from '../app.js';
import { assertSame } from '../assert-same.js';
import { call, instructions, transcript, until, type ContractCase } from '../case.js';

export const streamingCases: ContractCase[] = [
  {
    name: 'streams text delta by delta, as one message, with no empty delta',
    wire: true,
    async run(stage) {
      stage.replies({ text: ['Grüß', ' dich 👋', '\n"x"', ''] });
      const run = await stage.chat().say('Hello');
      run.finished();
      assertSame(
        run.of(EventType.TEXT_MESSAGE_CONTENT).map(({ delta }) => delta),
        ['Grüß', ' dich 👋', '\n"x"'],
      );
      assert.equal(run.of(EventType.TEXT_MESSAGE_START).length, 1);
      assertSame(transcript(stage.lastRequest), ['user: Hello']);
    },
  },
  {
    name: 'keeps the system prompt from the client, and the token of the user from the provider',
    async run(stage) {
      stage.replies({ calls: [call('lookup', 'a')] }, 'Done.');
      const run = await stage.chat().say('Hello');
      run.finished();
      assert.ok(stage.lastRequest.instructions.includes(instructions.main));
      assert.ok(!run.mentions(instructions.main));
      assert.ok(!JSON.stringify(stage.provider.requests).includes(tokenOf('alice')));
    },
  },
  {
    name: 'streams reasoning before the answer, apart from it',
    needs: ['reasoning'],
    wire: true,
    async run(stage) {
      stage.replies({ reasoning: { text: 'Let me think.', signature: 'sig-think' }, text: 'Forty-two.' });
      const chat = stage.chat();
      const run = await chat.say('Think');
      assert.equal(run.of(EventType.REASONING_MESSAGE_CONTENT).length, 3);
      assertSame(
        chat.client.messages.slice(1).map(({ role, content }) => [role, content]),
        [
          ['reasoning', 'Let me think.'],
          ['assistant', 'Forty-two.'],
        ],
      );
    },
  },
  {
    name: 'counts the tokens of each model call once, in the run that made it',
    needs: ['usage'],
    wire: true,
    async run(stage) {
      stage.replies(
        { calls: [call('lookup', 'a')], usage: { input: 100, output: 20 } },
        { text: 'Found it.', usage: { input: 130, output: 7 } },
        { text: 'Again.', usage: { input: 150, output: 3 } },
      );
      const chat = stage.chat();
      assertSame((await chat.say('Look')).tokens, [230, 27]);
      assertSame((await chat.say('More')).tokens, [150, 3]);
    },
  },
  {
    name: 'keeps apart two users who overlap on one agent object and one thread id',
    async run(stage) {
      const { requests } = stage.provider;
      stage.provider.script = async ({ text, results }) => {
        await until(() => requests.length > 1, 'both runs reach the model');
        return results.length > 0
          ? { text: `All for ${text} and nobody else`, delayMs: 2 }
          : { calls: [call('lookup', text)] };
      };
      const users = ['alice', 'bob'];
      const chats = users.map((user) => stage.chat('plain', { user }));
      chats[1].client.threadId = chats[0].client.threadId;
      for (let turn = 0; turn < 2; turn++) {
        const runs = await Promise.all(chats.map((chat, index) => chat.say(users[index])));
        assertSame(
          runs.map(({ text }) => text),
          users.map((user) => `All for ${user} and nobody else`),
        );
        assert.ok(!runs[0].mentions('bob') && !runs[1].mentions('alice'));
      }
      for (const { messages } of requests) {
        assert.equal(users.filter((user) => JSON.stringify(messages).includes(user)).length, 1);
      }
    },
  },
];
