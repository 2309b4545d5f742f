import { randomUUID } from 'node:crypto';
import { HttpAgent } from '@ag-ui/client';
import { jest } from '@jest/globals';
import { remoteAgent } from '../remote/support/remote-agent.js';
import { startRemote, type RemoteServer } from '../remote/support/remote-server.js';
import { startApp, userMessage, type TestApp } from '../support/app.js';
import { departures } from './departures.js';
import { loadFixtures, unmet, type Fixture, type Observation } from './fixtures.js';

const fixtures = loadFixtures();
const warn = jest.spyOn(console, 'warn').mockImplementation(() => {});
jest.spyOn(console, 'error').mockImplementation(() => {});
let app: TestApp;
let remote: RemoteServer;
let target: unknown;

beforeAll(async () => {
  remote = await startRemote();
  const options = { rawEvents: true, clientTools: { enabled: true } };
  app = await startApp({ providers: [remoteAgent('remote', () => target)], options });
});
afterAll(() => Promise.all([app.close(), remote.close()]));

function stockClient({ client }: Fixture): HttpAgent {
  if (!client) return new HttpAgent({ url: remote.url });
  return new (class extends HttpAgent {
    override get maxProtocolVersion() {
      return client.maxProtocolVersion;
    }
  })({ url: remote.url });
}

async function observe(client: HttpAgent, { stream }: Fixture, messages: any[]): Promise<Observation> {
  remote.requests = [];
  remote.script = () => stream;
  warn.mockClear();
  client.setMessages(messages);
  // The streams leave calls to `search` unanswered, which is right for a frontend tool.
  const tools = [{ name: 'search', description: 'Search', parameters: { type: 'object' } }];
  const events: unknown[] = [];
  const rejection = await client.runAgent({ tools }, { onEvent: ({ event }) => void events.push(event) }).then(
    () => undefined,
    (error: Error) => error.message,
  );
  const warnings = warn.mock.calls.map((parts) => parts.join(' '));
  const request = remote.requests[0]?.input;
  return { rejection, events, warnings, request, messages: client.messages, state: client.state };
}

describe.each(fixtures)('$name', (fixture) => {
  test('holds for the stock client alone', async () => {
    const seen = await observe(stockClient(fixture), fixture, fixture.input?.messages ?? []);
    expect(unmet(fixture.expect, seen)).toEqual([]);
  });

  test(departures[fixture.name] ? 'departs through the module as listed' : 'holds through the module', async () => {
    target = fixture.client ? stockClient(fixture) : { url: remote.url };
    const client = app.client('remote', { threadId: randomUUID() });
    const question = userMessage('Hi');
    const seen = await observe(client, fixture, fixture.input?.messages ?? [question]);
    seen.messages = client.messages.filter(({ id }) => id !== question.id);

    // Unless the module refuses the request, its stream must be faultless, whatever the remote sent.
    if (seen.events.length) expect(seen.rejection).toBeUndefined();
    if (!fixture.client) expect(seen.warnings).toEqual([]);

    // The module words its own errors and warnings, and reports a stream that it rejects with RUN_ERROR.
    const { errorContains: _error, warnings: _warnings, runError, ...expected } = fixture.expect;
    if (runError) expected.runError = true;
    else if (seen.events.at(-1)?.type === 'RUN_ERROR') seen.rejection = seen.events.at(-1).code;
    expect(unmet(expected, seen)).toEqual(departures[fixture.name] ?? []);
  });
});
