import assert from 'node:assert/strict';
import type { Message } from '@ag-ui/core';
import type { ModelReply } from '../../provider/index.js';
import { assertSame } from '../assert-same.js';
import { assertUsable, png, required, type ContractCase } from '../case.js';
import type { Stage } from '../stage.js';

const source = { url: 'https://example.com/tides', title: 'Tides' };
const searched: ModelReply = {
  hosted: [{ kind: 'search', input: 'tides in Ghent' }],
  text: 'High tide is at noon.',
  citations: [source],
};

const activities = (messages: Message[], type: string): string[] =>
  messages.flatMap((each) =>
    each.role === 'activity' && each.activityType === type ? JSON.stringify(each.content) : [],
  );

/** Plays one turn, checks its messages as the client has them and as a reload gives them, and plays another. */
async function liveAndReloaded(stage: Stage, reply: ModelReply, check: (messages: Message[]) => void): Promise<void> {
  stage.replies(reply);
  const chat = stage.chat(stage.fixture.hosted ? 'hosted' : 'plain');
  (await chat.say('Show me')).finished();
  check(chat.client.messages);
  check((await chat.stored()).messages);
  await assertUsable(stage, chat);
}

export const outputCases: ContractCase[] = [
  {
    name: 'ends with the typed result, which a reload gives too',
    needs: ['typedResult'],
    async run(stage) {
      const value = { answer: 'Forty-two' };
      const { reply } = required(stage.fixture.typed, 'typed');
      stage.provider.script = (request) => reply?.(value, request) ?? JSON.stringify(value);
      const chat = stage.chat('typed');
      for (const text of ['Answer', 'Again']) assertSame((await chat.say(text)).finished().result, value);
      assertSame((await chat.stored()).turns.at(-1)?.result, value);
    },
  },
  {
    name: 'sends the citations of an answer, which a reload gives too',
    needs: ['citations'],
    wire: true,
    run: (stage) =>
      liveAndReloaded(stage, { ...searched, ...(stage.format === 'openai-chat' && { hosted: [] }) }, (messages) => {
        const cited = activities(messages, 'citations').join();
        assert.ok(cited.includes(source.url) && cited.includes(source.title), `The citations are: ${cited}`);
      }),
  },
  {
    name: 'sends a call that the provider ran with its name and arguments, which a reload gives too',
    needs: ['hostedCalls'],
    wire: true,
    run: (stage) =>
      liveAndReloaded(stage, searched, (messages) => {
        const calls = messages.flatMap((message) => (message.role === 'assistant' ? (message.toolCalls ?? []) : []));
        assert.equal(calls.length, 1);
        const [{ id, metadata, function: called }] = calls;
        const result = messages.find((message) => message.role === 'tool' && message.toolCallId === id);
        assert.match(called.name, /search/i);
        // OpenAI names the query only when the search is done, so some frameworks have it in the result.
        assert.match(JSON.stringify([called.arguments, result?.content]), /tides in Ghent/);
        assert.equal(metadata?.providerExecuted, true);
      }),
  },
  {
    name: 'sends a generated image as a file, which a reload gives too, and never shows it to a model as text',
    needs: ['generatedFiles'],
    wire: true,
    async run(stage) {
      await liveAndReloaded(stage, { image: png, text: 'Here it is.' }, (messages) => {
        const files = activities(messages, 'file');
        assert.equal(files.length, 1);
        assert.match(files[0], /"type":"image"/);
        assert.ok(!JSON.stringify(messages.filter(({ role }) => role !== 'activity')).includes(png));
      });
      assert.ok(stage.lastRequest.messages.every(({ text }) => !text.includes(png)));
    },
  },
];
