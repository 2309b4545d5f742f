import { spawn } from 'node:child_process';
import { once } from 'node:events';

// Pydantic AI returns signatures only to a model that it knows to reason.
const model = 'gpt-5-mini';

/** Starts an example with the command that its users run, which installs its requirements if need be. */
export function startPython(example: string, providerUrl: string) {
  const env = { ...process.env, OPENAI_BASE_URL: providerUrl, OPENAI_API_KEY: 'unused', OPENAI_MODEL: model };
  const child = spawn('python3', ['examples/python/start.py', example, '--port', '0'], { env });
  const exited = once(child, 'close');
  let output = '';
  const url = new Promise<string>((resolve, reject) => {
    child.stdout.resume();
    child.stderr.on('data', (chunk) => {
      const address = /running on (http:\S+) /.exec((output += chunk));
      if (address) resolve(address[1]);
    });
    exited.then(() => reject(new Error(`The ${example} example ended:\n${output}`)), reject);
  });
  return { url, close: () => (child.kill('SIGKILL'), exited) };
}
