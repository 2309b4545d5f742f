import assert from 'node:assert/strict';
import type { ModelAttachment, ModelRequest } from '../../provider/index.js';
import { assertSame } from '../assert-same.js';
import { png, type ContractCase } from '../case.js';

const pdf = Buffer.from('%PDF-1.4\n%%EOF\n').toString('base64');

const shown = ({ messages }: ModelRequest): ModelAttachment[] =>
  messages.flatMap((message) => (message.role === 'user' ? message.attachments : []));

function inline(kind: 'image' | 'document', mimeType: string, value: string): ContractCase {
  return {
    name: `shows the model an inline ${kind}, on later turns too`,
    needs: [`${kind}s`],
    wire: true,
    async run(stage) {
      stage.replies('I see it.', 'Still there.');
      const chat = stage.chat();
      await chat.say([
        { type: 'text', text: 'What is this?' },
        { type: kind, source: { type: 'data', mimeType, value } },
      ]);
      assert.ok(stage.lastRequest.text.includes('What is this?'));
      (await chat.say('And now?')).finished();
      const expected = [{ kind, url: `data:${mimeType};base64,${value}` }];
      assertSame(stage.provider.requests.map(shown), [expected, expected]);
    },
  };
}

export const attachmentCases: ContractCase[] = [
  inline('image', 'image/png', png),
  inline('document', 'application/pdf', pdf),
  {
    name: 'lets the model read a text file, on later turns too',
    needs: ['textAttachments'],
    wire: true,
    async run(stage) {
      stage.replies('Two rows.', 'Still there.');
      const chat = stage.chat();
      const csv = 'city,stock\nKöln,7';
      const source = { type: 'data', mimeType: 'text/csv', value: Buffer.from(csv).toString('base64') } as const;
      (await chat.say([{ type: 'document', source, metadata: { filename: 'stock.csv' } }])).finished();
      (await chat.say('And now?')).finished();
      for (const { messages } of stage.provider.requests) {
        assert.ok(messages.some(({ text }) => text.includes(csv) && text.includes('stock.csv')));
      }
    },
  },
  {
    name: 'passes the URL of an image to the provider without downloading it',
    needs: ['images'],
    async run(stage) {
      stage.replies('A cat.');
      // Nothing is served here, so a download would fail the run.
      const url = `${stage.provider.origin}/cat.png`;
      (
        await stage.chat().say([{ type: 'image', source: { type: 'url', mimeType: 'image/png', value: url } }])
      ).finished();
      assertSame(shown(stage.lastRequest), [{ kind: 'image', url }]);
    },
  },
  {
    name: 'goes on without an attachment that the provider refused, once the user writes again',
    needs: ['images'],
    async run(stage) {
      stage.provider.script = (request) =>
        shown(request).length > 0 ? { error: { status: 400, message: 'Not an image.' } } : 'Fine.';
      const chat = stage.chat();
      await chat.say([{ type: 'image', source: { type: 'data', mimeType: 'image/png', value: png } }]);
      await chat.run();
      assert.equal((await chat.say('Never mind')).text, 'Fine.');
      assert.equal((await chat.say('Go on')).text, 'Fine.');
      assertSame(
        stage.provider.requests.map((request) => shown(request).length),
        [1, 1, 0, 0],
      );
    },
  },
  {
    name: 'keeps an attachment whose request failed once and was then answered',
    needs: ['images'],
    async run(stage) {
      stage.replies({ error: { status: 400, message: 'Down.' } }, 'I see it.', 'Still there.');
      const chat = stage.chat();
      await chat.say([{ type: 'image', source: { type: 'data', mimeType: 'image/png', value: png } }]);
      await chat.run();
      await chat.say('And now?');
      assertSame(
        stage.provider.requests.map((request) => shown(request).length),
        [1, 1, 1],
      );
    },
  },
];
