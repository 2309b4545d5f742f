import { EventType } from '@ag-ui/core';
import { Controller, Get } from '@nestjs/common';
import { AguiReply } from 'nestjs-agui';
import { of } from 'rxjs';
import { InvoiceController } from '../../examples/docs/own-controller.js';
import { apiAt, startApp, userMessage, type TestApp } from '../support/app.js';
import { scriptedAgent } from '../support/scripted-agent.js';
import { frames, textOf } from '../support/sse.js';

const ids = { threadId: 't', runId: 'r' };
const EVENTS = [
  { type: EventType.RUN_STARTED, ...ids },
  { type: EventType.RUN_FINISHED, ...ids },
];

@Controller('plain')
class PlainController {
  @Get()
  @AguiReply()
  events() {
    return of(...EVENTS);
  }
}

describe.each([false, true])("an app's own controller (Fastify: %s)", (fastify) => {
  const agent = scriptedAgent({ name: 'support' });
  let app: TestApp;
  let api: ReturnType<typeof apiAt>;
  beforeAll(async () => {
    app = await startApp({ providers: [agent.provider], controllers: [InvoiceController, PlainController], fastify });
    api = apiAt(app.origin);
    agent.script = (run) => [{ type: 'CUSTOM', name: 'internal', value: 1 }, `re: ${run.text}`];
  });
  afterAll(() => app.close());

  test('streams a run through @Sse(), behind the guard', async () => {
    const received = await frames(await api.fetch('/invoices/7/summary'));
    expect([textOf(received), received.map(({ id }) => id)]).toEqual(['re: Summarise invoice 7.', [1, 2, 3, 4, 5, 6]]);
    expect((await api.fetch('/invoices/7/summary', { user: null })).status).toBe(401);
  });

  test('returns an Observable of events, which keep their ids', async () => {
    const received = await frames(await api.post('invoices/chat', { messages: [userMessage('hi')] }));
    expect([textOf(received), received.map(({ id }) => id)]).toEqual(['re: hi', [1, 3, 4, 5, 6]]);
    expect((await api.post('invoices/chat', { runId: '' })).status).toBe(400);
  });

  test('returns events of its own', async () => {
    expect((await frames(await api.fetch('/plain'))).map(({ event }) => event)).toEqual(EVENTS);
  });
});
