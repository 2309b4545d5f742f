import { Injectable } from '@nestjs/common';
import { AguiTool } from 'nestjs-agui';
import { z } from 'zod';
import { Chat } from '../../libs/testing/src/contract/chat.js';
import { until } from '../../libs/testing/src/contract/case.js';
import { startApp, type TestApp } from '../support/app.js';
import { everyAgent, serveAgent } from '../support/every-agent.js';
import { Relay } from './relay.js';

const parameters = z.object({ order: z.enum(['A1', 'B2']) });
let executions: string[] = [];

@Injectable()
class OrderTools {
  @AguiTool({ description: 'Track an order', parameters })
  track() {
    executions.push('track');
    return 'The order is in Ghent.';
  }

  @AguiTool({ description: 'Refund an order', parameters, needsApproval: true })
  refund() {
    executions.push('refund');
    return 'The order is refunded.';
  }
}

const agents = everyAgent.filter(({ format }) => format === 'openai-chat');
const relay = new Relay();
let app: TestApp;

beforeAll(async () => {
  const address = await relay.start();
  app = await startApp({ providers: [OrderTools, ...agents.map((each) => serveAgent(each, address, [OrderTools]))] });
}, 120_000);
afterAll(async () => {
  relay.close();
  await app?.close();
});

test.each(agents)(
  '$framework holds a conversation with a tool, an approval, a stop and a truncation',
  async ({ name }) => {
    executions = [];
    relay.exchanges.length = 0;
    relay.maxTokens = 1000;
    const chat = new Chat(() => app.url, name, 'alice', {});
    const lastText = async () => (await chat.stored()).messages.findLast(({ role }) => role === 'assistant')?.content;

    relay.tool = 'track';
    const tracked = await chat.say('Track order A1.');
    tracked.finished();
    expect(tracked.resultOf(tracked.call('track').id)).toBe('The order is in Ghent.');
    expect(Math.min(...tracked.tokens)).toBeGreaterThan(0);

    relay.tool = 'refund';
    const { interrupts } = await chat.say('Refund order B2.');
    expect(executions).toEqual(['track']);
    (await chat.answer(interrupts, { approved: true })).finished();
    expect(executions).toEqual(['track', 'refund']);

    const telling = chat.say('Write a long story about a dragon.');
    await until(() => chat.latest.text.trim(), 'the story begins');
    await chat.stop();
    const stopped = await telling;
    stopped.finished('cancelled');
    expect(await lastText()).toBe(stopped.text);

    relay.maxTokens = 5;
    const truncated = await chat.say('Write a long story about a ship.');
    expect([truncated.error.code, truncated.tokens[1]]).toEqual(['output_truncated', 5]);
    // A model that reasons first can reach the limit before any text.
    expect(await lastText()).toBe(truncated.text || stopped.text);

    relay.maxTokens = 1000;
    const last = await chat.say('What is the capital of France? Answer in one word.');
    last.finished();
    expect(last.text).toMatch(/\w/);
    expect(JSON.stringify(relay.exchanges.at(-1)!.messages)).toMatch(/Ghent.*refunded.*dragon.*ship/);
    expect(relay.exchanges.map(({ status }) => status)).toEqual(Array(7).fill(200));
  },
  600_000,
);
