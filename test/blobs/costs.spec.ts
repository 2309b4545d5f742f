import { jest } from '@jest/globals';
import { ChatOpenAI } from '@langchain/openai';
import { createAgent } from 'langchain';
import { AguiAgent } from 'nestjs-agui';
import { LangGraphAdapter } from 'nestjs-agui/langgraph';
import { Database } from 'nestjs-agui/store';
import { MockProvider } from 'nestjs-agui/testing';
import { userMessage } from '../support/app.js';
import { scriptedAgent } from '../support/scripted-agent.js';
import { base64Of, document, file, MB, startBlobApp, text, type BlobApp } from './support.js';

const agent = scriptedAgent();
let provider: MockProvider;
let app: BlobApp;

@AguiAgent({ name: 'graph', adapter: LangGraphAdapter })
class GraphAgent {
  create() {
    // A busy thread can let a kept connection time out under its next request, so none is kept.
    const configuration = { baseURL: provider.url, defaultHeaders: { connection: 'close' } };
    const options = { model: 'gpt-5', apiKey: 'unused', configuration, maxRetries: 0, useResponsesApi: true };
    return createAgent({ model: new ChatOpenAI(options) });
  }
}

beforeAll(async () => {
  provider = await MockProvider.start(() => 'Read.');
  app = await startBlobApp({
    providers: [agent.provider, GraphAgent],
    options: { attachments: { historyBytes: 21 * MB } },
  });
});
afterAll(() => Promise.all([app.close(), provider.close()]));

/** The statements that the work sends, other than those that every replica sends all the time. */
async function statementsOf(work: () => Promise<unknown>, about: RegExp) {
  const { sql } = app.nest.get(Database);
  const spies = [jest.spyOn(sql, 'query'), jest.spyOn(sql, 'queryUnprepared')];
  await work();
  const statements = spies.flatMap(({ mock }) => mock.calls.map(([statement]) => statement));
  for (const spy of spies) spy.mockRestore();
  return statements.filter((statement) => about.test(statement) && !/_at <= now\(\)/.test(statement));
}

test('a 15 MB PDF with LangGraph is stored once, and gives way to a newer one', async () => {
  const [first, second] = [file(15 * MB), file(MB)];
  const turn = async (content: unknown) => {
    const events = await app.run('graph', { threadId: 'graph', messages: [userMessage(content)] });
    expect(events.at(-1)).toEqual(expect.objectContaining({ type: 'RUN_FINISHED' }));
    const sent = JSON.stringify(provider.requests.pop()!.body);
    return [sent.includes(first), sent.includes(second), sent.includes('left out')];
  };
  expect(await turn([text('Read this'), document(first)])).toEqual([true, false, false]);
  expect(await turn('And?')).toEqual([true, false, false]);
  expect(await app.query('SELECT size::integer FROM $agui_blobs')).toEqual([{ size: 15 * MB }]);
  expect(await app.rowSize()).toBeLessThan(100_000);
  expect(await turn([text('And this'), document(second)])).toEqual([false, true, true]);
}, 180_000);

test('fetching one attachment takes the same statements in any thread, and reads no run', async () => {
  agent.script = () => 'ok';
  const costs = [];
  for (const photos of [1, 12]) {
    const threadId = `photos-${photos}`;
    const values = Array.from({ length: photos }, () => file(50_000));
    for (const [id, value] of values.entries())
      await app.run('agent', { threadId, messages: [userMessage([document(value)], `${id}`)] });
    const fetchOldest = async () =>
      expect(await base64Of(await app.fetch(`/threads/${threadId}/attachments/0/0`))).toBe(values[0]);
    costs.push(await statementsOf(fetchOldest, /agui_blob|\binput\b/));
  }
  expect(costs[1]).toEqual(costs[0]);
  expect(costs[0].map((statement) => statement.includes('input'))).toEqual(costs[0].map(() => false));
  expect(costs[0]).not.toEqual([]);
});

test('an ordinary run makes no statement about blobs', async () => {
  agent.script = async (_, { records }) => (await records.put([['key', 'value']]), (await records.list('key')).join());
  const turn = () =>
    app.run('agent', { threadId: 'plain', messages: [userMessage([text('hi'), document(file(9000))])] });
  expect(await statementsOf(() => turn().then(turn), /agui_blob/)).toEqual([]);
});
