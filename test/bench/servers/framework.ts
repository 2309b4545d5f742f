// One framework's agent: behind the module if there is a database, or else drained with nothing around it.
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { AguiAgent } from 'nestjs-agui';
import { FRAMEWORKS } from './frameworks.js';
import { announce } from './script.js';
import { serve } from './serve.js';

const { FRAMEWORK, PROVIDER, DATABASE } = process.env;
const { fixture, drain } = await FRAMEWORKS[FRAMEWORK!]();
const agent = await fixture.plain({
  provider: { origin: PROVIDER, url: `${PROVIDER}/v1` },
  format: fixture.wireFormats?.[0],
  instructions: { main: 'Be brief.' },
  lookup: { name: 'lookup', description: 'Look a key up', execute: () => 'found' },
} as any);

@AguiAgent({ name: 'scripted', adapter: fixture.adapter })
class FrameworkAgent {
  create() {
    return agent;
  }
}

if (DATABASE) await serve({ providers: [FrameworkAgent] });
else {
  const server = createServer(async (request, response) => {
    const { messages } = (await json(request)) as any;
    response.end(String(await drain(agent, messages.at(-1).content)));
  });
  server.listen(0, '127.0.0.1', () => announce((server.address() as AddressInfo).port));
}
