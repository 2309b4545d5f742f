import { HttpAgent } from '@ag-ui/client';
import { Injectable } from '@nestjs/common';
import type { AdapterContext } from 'nestjs-agui';
import { ChatAdapter, type ChatAgent } from '../../../../examples/docs/chat-adapter.js';
import { fixture } from '../../../../examples/docs/chat-adapter.fixture.js';
import { freshDatabase } from '../../../../test/support/database.js';
import { AdapterContract } from './adapter-contract.js';
import { Stage } from './stage.js';

@Injectable()
class LosesResults extends ChatAdapter {
  override stream(agent: ChatAgent, context: AdapterContext<any>) {
    const history = context.history.map(({ messages }) => ({
      messages: messages.filter(({ role }) => role !== 'tool'),
    }));
    return super.stream(agent, Object.create(context, { history: { value: history } }));
  }
}

const contract = new AdapterContract({
  ...fixture,
  adapter: LosesResults,
  unsupported: { ...fixture.unsupported, usage: 'It is too hard.', images: undefined, handoffs: ' ' },
});
const run = (name: string) => contract.tests.find((each) => each.name.startsWith(name))!.run();
beforeAll(() => contract.start(freshDatabase()), 120_000);
afterAll(() => contract.stop());

test.each([
  ['a history that a provider refuses', 'holds three turns', /No result follows the call/],
  ['a feature that is left out although the capabilities promise it', 'declares that it lacks usage', /must be false/],
  ['a missing feature that is not declared', 'declares images', /must be true/],
  ['a missing feature without a reason', 'declares that it lacks handoffs', /Say why/],
])('fails an adapter for %s', (_fault, name, message) => expect(run(name)).rejects.toThrow(message));

test('fails a case in which the client warns', async () => {
  const events = [{ type: 'RUN_STARTED', unknownField: 1 }, { type: 'RUN_FINISHED' }];
  const body = events.map((event) => `data: ${JSON.stringify({ ...event, threadId: 't', runId: 'r' })}\n\n`).join('');
  const client = new HttpAgent({ url: '', fetch: async () => new Response(body) });
  const stage = await Stage.create(fixture, undefined);
  const playing = stage.play({ name: 'warns', run: () => client.runAgent().then(() => {}) });
  await expect(playing.finally(() => stage.close())).rejects.toThrow(/The client warned/);
});
