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
