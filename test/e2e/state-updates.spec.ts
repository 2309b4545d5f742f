import { map } from 'rxjs';
import { startApp, userMessage } from '../support/app.js';
import { scriptedAgent } from '../support/scripted-agent.js';

test('a run sends the whole state once, whether or not the client has it', async () => {
  const agent = scriptedAgent();
  agent.script = (run) => {
    for (const step of [1, 2]) run.state.update({ [run.text]: step });
    return 'ok';
  };
  const app = await startApp({ providers: [agent.provider] });
  const turn = async (text: string, state?: object) =>
    (await app.run('agent', { threadId: 't', messages: [userMessage(text)], state }))
      .filter(({ type }) => type.startsWith('STATE_'))
      .map(({ snapshot, delta }) => snapshot ?? delta);
  const sets = (path: string, value: number) => [{ op: 'add', path, value }];
  try {
    expect(await turn('a', { kept: true })).toEqual([{ kept: true, a: 1 }, sets('/a', 2)]);
    expect(await turn('b')).toEqual([{ kept: true, a: 2 }, sets('/b', 1), sets('/b', 2)]);
    expect((await app.json('/threads/t')).state).toEqual({ kept: true, a: 2, b: 2 });
  } finally {
    await app.close();
  }
});

test.each([
  ['changes it in place', (event) => void (event.snapshot.kept = 2), { snapshot: { kept: 2 } }],
  ['replaces it', (event) => void (event.snapshot = { kept: 3 }), { snapshot: { kept: 3 } }],
  ['copies the event', (event) => ({ ...event, timestamp: 4 }), { snapshot: { kept: 1 }, timestamp: 4 }],
  ['adds a field to the event', (event) => void (event.timestamp = 5), { snapshot: { kept: 1 }, timestamp: 5 }],
])('the stored state is sent and kept as an interceptor leaves it, if that %s', async (_, change, expected) => {
  const changed = map((event: any) => (event.type === 'STATE_SNAPSHOT' && change(event)) || event);
  const interceptors = [{ intercept: (_run, next) => next.handle().pipe(changed) }];
  const app = await startApp({ providers: [scriptedAgent().provider], options: { interceptors } });
  try {
    await app.run('agent', { threadId: 't', messages: [userMessage('a')], state: { kept: 1 } });
    const events = await app.run('agent', { threadId: 't', messages: [userMessage('b')] });
    expect(events.filter(({ type }) => type === 'STATE_SNAPSHOT')).toEqual([{ type: 'STATE_SNAPSHOT', ...expected }]);
    expect((await app.json('/threads/t')).state).toEqual(expected.snapshot);
  } finally {
    await app.close();
  }
});
