import assert from 'node:assert/strict';
import { EventType } from '@ag-ui/core';
import type { ModelReply, ProviderFailure } from '../../provider/index.js';
import { assertSame } from '../assert-same.js';
import { assertUsable, call, transcript, type ContractCase } from '../case.js';
import type { Chat } from '../chat.js';
import type { ContractExtra } from '../features.js';

const usage = { input: 70, output: 20 };

async function storedText(chat: Chat): Promise<string> {
  const { messages } = await chat.stored();
  return messages.map((message) => (message.role === 'assistant' ? (message.content ?? '') : '')).join('');
}

function ending(extra: ContractExtra, what: string, reply: ModelReply & { text?: string }, code: string): ContractCase {
  return {
    name: `ends with ${code} when ${what}, keeps what came, and the thread goes on`,
    needs: [extra],
    wire: true,
    async run(stage) {
      // Not `replies`: a framework or the module may try again.
      stage.provider.script = () => ({ ...reply, usage });
      const chat = stage.chat();
      const run = await chat.say('Tell a story');
      assert.equal(run.error.code, code);
      assert.equal(await storedText(chat), reply.text ?? '');
      const counted = stage.capabilities.custom?.usage && reply.finish && reply.finish !== 'blocked_prompt';
      if (counted) assertSame(run.tokens, [usage.input, usage.output]);
      assertSame(stage.tools.executions, []);

      await assertUsable(stage, chat);
      if (reply.text) assert.ok(transcript(stage.lastRequest).includes(`assistant: ${reply.text}`));
    },
  };
}

const failureCodes: [ProviderFailure['kind'], string][] = [
  ['rate_limit', 'rate_limited'],
  ['overloaded', 'provider_unavailable'],
  ['quota', 'provider_refused'],
  ['bad_key', 'provider_refused'],
  ['context_overflow', 'context_overflow'],
];

export const endingCases: ContractCase[] = [
  ending('truncation', 'the token limit cuts the text', { text: 'Once upon', finish: 'length' }, 'output_truncated'),
  ending(
    'truncation',
    'the token limit cuts the reasoning',
    { reasoning: { text: 'Let me' }, finish: 'length' },
    'output_truncated',
  ),
  ending('filtering', 'a filter stops the text', { text: 'Once upon', finish: 'content_filter' }, 'content_filtered'),
  ending('filtering', 'the provider blocks the prompt', { finish: 'blocked_prompt' }, 'content_filtered'),
  ending('cutStreams', 'the stream lacks its last event', { text: 'Once upon', end: 'eof' }, 'stream_cut'),
  {
    name: "shows the words of the model's refusal, and the thread goes on",
    needs: ['refusals'],
    wire: true,
    async run(stage) {
      stage.replies({ text: 'I cannot help.', finish: 'refusal' });
      const chat = stage.chat();
      const run = await chat.say('Help me');
      // In OpenAI's formats a refusal is a complete answer.
      const complete = stage.lastRequest.format.startsWith('openai') && run.of(EventType.RUN_FINISHED).length > 0;
      if (!complete) assert.equal(run.error.code, 'content_filtered');
      assert.equal(await storedText(chat), 'I cannot help.');
      await assertUsable(stage, chat);
    },
  },
  {
    name: 'gives each failure of the provider its code, and the thread goes on',
    needs: ['providerErrors'],
    wire: true,
    async run(stage) {
      const chat = stage.chat();
      const codes = [];
      for (const [kind] of failureCodes) {
        stage.provider.script = () => ({ error: { kind } });
        codes.push([kind, (await chat.say('Hello')).error.code]);
      }
      assertSame(codes, failureCodes);
      await assertUsable(stage, chat);
    },
  },
  {
    name: 'keeps the text, the result and the usage of a step when the provider then fails',
    needs: ['providerErrors'],
    wire: true,
    async run(stage) {
      stage.provider.script = ({ results }) =>
        results.length > 0 ? { error: { kind: 'overloaded' } } : { text: 'Wait.', calls: [call('lookup', 'a')], usage };
      const chat = stage.chat();
      const run = await chat.say('Look');
      assert.equal(run.error.code, 'provider_unavailable');
      assert.equal(await storedText(chat), 'Wait.');
      if (stage.capabilities.custom?.usage) assertSame(run.tokens, [usage.input, usage.output]);
      await assertUsable(stage, chat);
      assert.match(JSON.stringify(stage.lastRequest.messages), /lookup result for a/);
    },
  },
  {
    name: 'tells the client how long a rate limit asks it to wait',
    needs: ['retryAfter'],
    wire: true,
    async run(stage) {
      stage.provider.script = () => ({ error: { kind: 'rate_limit', retryAfterSeconds: 7 } });
      const { code, metadata } = (await stage.chat().say('Hello')).error;
      assertSame([code, metadata?.retryAfterMs], ['rate_limited', 7000]);
    },
  },
];
