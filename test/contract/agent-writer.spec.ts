import { readFileSync } from 'node:fs';
import { EventType } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { AgentWriter, FrameworkAdapter, frameworkCapabilities, type AdapterContext } from 'nestjs-agui/adapter';
import { workbench } from './fixtures/workbench.js';

type Script = (writer: AgentWriter, context: AdapterContext) => object | void;

@Injectable()
class ScriptAdapter extends FrameworkAdapter<Script, unknown, unknown> {
  readonly framework = 'script';
  readonly capabilities = frameworkCapabilities();
  protected readonly packages = [];
  protected readonly load = async () => ({
    run: async (script: Script, context: AdapterContext, writer: AgentWriter) => script(writer, context) ?? {},
  });
}

const bench = workbench(ScriptAdapter);

test('citations, generated files and hosted calls survive a reload, and stay out of plain history', async () => {
  const part = { type: 'image', source: { type: 'data', mimeType: 'image/png', value: 'AAAA' } } as const;
  const chat = bench.chat((writer: AgentWriter) => {
    const reply = writer.newReply();
    reply.endCall('search', 'web_search', { query: 'tides' }, { providerExecuted: true });
    writer.result('search', 'Two pages');
    reply.say('High tide is at six.');
    for (const page of ['a', 'b', 'a']) reply.cite({ url: `https://example.com/${page}` });
    reply.addFile(part);
    writer.endModelCall();
  });
  await chat.say('When is high tide?');
  const { messages } = await chat.stored();
  const messageId = messages.find(({ content }) => content === 'High tide is at six.')!.id;
  const activities = messages.filter(({ role }) => role === 'activity');
  expect(activities).toMatchObject([
    {
      activityType: 'citations',
      content: { messageId, citations: ['a', 'b'].map((page) => ({ url: `https://example.com/${page}` })) },
    },
    { activityType: 'file', content: { messageId, part: { type: 'image' } } },
  ]);
  expect(chat.client.messages.filter(({ role }) => role === 'activity')).toMatchObject([
    activities[0],
    { content: { part } },
  ]);
  expect(messages.flatMap((message) => (message.role === 'assistant' && message.toolCalls) || [])).toMatchObject([
    { function: { name: 'web_search', arguments: '{"query":"tides"}' }, metadata: { providerExecuted: true } },
  ]);

  await chat.say('Thanks');
  const history = bench.context.history.flatMap((entry) => entry.messages);
  expect(history.map(({ content }) => content)).toEqual(['When is high tide?', 'High tide is at six.', 'Thanks']);
  expect(JSON.stringify(history)).not.toContain('web_search');
});

test('native items keep their bytes and dates, whatever else they hold', async () => {
  const item: any = { bytes: Buffer.from([0, 255]), at: new Date(5) };
  item.self = item;
  const chat = bench.chat((writer: AgentWriter) => {
    writer.newReply().say('Noted.');
    return { items: [item], result: { total: 3 } };
  });
  expect((await chat.say('One')).finished().result).toEqual({ total: 3 });
  await chat.say('Two');
  expect(bench.context.history.flatMap(({ items }) => items ?? [])).toEqual([{ ...item, self: '[Circular]' }]);
});

test("a provider's error ends the run with its code and its wait", async () => {
  const run = await bench
    .chat(() => {
      throw Object.assign(new Error('Limit for org-secret'), {
        status: 429,
        headers: new Headers({ 'retry-after': '3' }),
      });
    })
    .say('Hi');
  expect(run.events.at(-1)).toMatchObject({
    type: EventType.RUN_ERROR,
    code: 'rate_limited',
    metadata: { retryAfterMs: 3000 },
  });
  expect(run.mentions('org-secret')).toBe(false);
});

test('text is ended before it is taken back, and its replacement has the same id', () => {
  const events: any[] = [];
  const writer = new AgentWriter({ run: { signal: new AbortController().signal } } as AdapterContext, (event) =>
    events.push(event),
  );
  const reply = writer.newReply();
  reply.reason('Hm');
  reply.say('Card 4111');
  const [reasoningId, messageId] = [events[0].messageId, events.at(-1).messageId];
  events.length = 0;
  reply.replaceText('Card ****');
  reply.withdraw();
  writer.reviseInput('asked');
  const withdrawn = (id: string) => ({ name: 'nestjs-agui.withdraw_text', value: { messageId: id } });
  expect(events).toMatchObject([
    { type: EventType.TEXT_MESSAGE_END, messageId },
    withdrawn(messageId),
    { type: EventType.TEXT_MESSAGE_START, messageId },
    { messageId, delta: 'Card ****' },
    { type: EventType.TEXT_MESSAGE_END, messageId },
    withdrawn(messageId),
    withdrawn(reasoningId),
    { name: 'nestjs-agui.revise_input', value: { messageId: 'asked' } },
  ]);
});

test('the guide names every export of nestjs-agui/adapter', () => {
  const lists = readFileSync('libs/adapter/src/index.ts', 'utf8').matchAll(/export (?:type )?\{([^}]*)\}/g);
  const names = [...lists].flatMap(([, list]) => list.replaceAll('type ', '').match(/\w+/g)!);
  const guide = readFileSync('docs/adapters/writing-an-adapter.md', 'utf8');
  expect(names).toContain('AgentWriter');
  expect(names.filter((name) => !new RegExp(`\`${name}\\b`).test(guide))).toEqual([]);
});
