import assert from 'node:assert/strict';
import { assertSame } from '../assert-same.js';
import { call, transcript, type ContractCase } from '../case.js';
import type { Chat } from '../chat.js';
import type { Stage } from '../stage.js';

async function twoTurns(stage: Stage): Promise<Chat> {
  stage.replies('A1', 'A2', 'A3', 'A4');
  const chat = stage.chat();
  await chat.say('Q1');
  await chat.say('Q2');
  return chat;
}

export const historyCases: ContractCase[] = [
  {
    name: 'holds three turns across a restart, with a client that sends only the new message',
    async run(stage) {
      stage.replies({ calls: [call('lookup', 'a')] }, 'A1', 'A2', 'A3');
      const chat = stage.chat();
      for (const text of ['Q1', 'Q2', 'Q3']) {
        if (text === 'Q3') await stage.restart();
        chat.client.setMessages([]);
        (await chat.say(text)).finished();
      }
      assertSame(transcript(stage.lastRequest), ['user: Q1', 'assistant: A1', 'user: Q2', 'assistant: A2', 'user: Q3']);
      assert.match(stage.lastRequest.messages[2].text, /lookup result for a/);
      assertSame(stage.tools.executions, ['lookup:a']);
    },
  },
  {
    name: 'returns reasoning signatures in the same run and on later turns',
    needs: ['signatures'],
    wire: true,
    async run(stage) {
      stage.replies(
        { reasoning: { text: 'I need a lookup.', signature: 'sig-call' }, calls: [call('lookup', 'a')] },
        { reasoning: { text: 'Now I know.', signature: 'sig-answer' }, text: 'A1' },
        'A2',
      );
      const chat = stage.chat();
      await chat.say('Q1');
      chat.client.setMessages([]);
      (await chat.say('Q2')).finished();
      const returned = stage.lastRequest.messages.flatMap((message) =>
        message.role === 'assistant' ? message.signatures : [],
      );
      assertSame(returned, ['sig-call', 'sig-answer']);
    },
  },
  {
    name: 'shows the model only the edited branch',
    async run(stage) {
      const chat = await twoTurns(stage);
      const [q1, a1, q2] = chat.client.messages;
      chat.client.setMessages([q1, a1, { id: q2.id, role: 'user', content: 'Q2 edited' }]);
      await chat.run();
      await chat.say('Q3');
      assertSame(transcript(stage.lastRequest), [
        'user: Q1',
        'assistant: A1',
        'user: Q2 edited',
        'assistant: A3',
        'user: Q3',
      ]);
    },
  },
  {
    name: 'regenerates an answer without showing the model the old one',
    async run(stage) {
      const chat = await twoTurns(stage);
      chat.client.setMessages(chat.client.messages.slice(0, 3));
      assert.equal((await chat.run()).text, 'A3');
      assertSame(transcript(stage.lastRequest), ['user: Q1', 'assistant: A1', 'user: Q2']);

      chat.client.setMessages(chat.client.messages.slice(0, 1));
      assert.equal((await chat.run()).text, 'A4');
      assertSame(transcript(stage.lastRequest), ['user: Q1']);
    },
  },
];
