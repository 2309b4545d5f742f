// The runtime in memory, by default on its lightest host.
// The agents extend @ag-ui/client 1.0.5, which is quicker than its own.
import { createServer } from 'node:http';
import { AbstractAgent, HttpAgent } from '@ag-ui/client';
import { CopilotRuntime } from '@copilotkit/runtime/v2';
import { createCopilotNodeListener } from '@copilotkit/runtime/v2/node';
import { from } from 'rxjs';
import { announce, remoteAt, reply, userOf } from '../servers/script.js';

class ScriptedAgent extends AbstractAgent {
  run(input) {
    return from(reply(input, input.messages.at(-1).content));
  }
}

const { REMOTE_URL, HOST } = process.env;
const runtime = new CopilotRuntime({
  agents: { scripted: REMOTE_URL ? new HttpAgent(remoteAt(REMOTE_URL)) : new ScriptedAgent() },
  identifyUser(request) {
    const id = userOf(request.headers.get('authorization'));
    return { id, name: id };
  },
});
const routes = { runtime, basePath: '/copilotkit' };
async function onExpress() {
  const { default: express } = await import('express');
  const { createCopilotExpressHandler } = await import('@copilotkit/runtime/v2/express');
  return express().use(createCopilotExpressHandler({ ...routes, cors: false }));
}
const server = createServer(HOST === 'express' ? await onExpress() : createCopilotNodeListener(routes));
server.listen(0, '127.0.0.1', () => announce(server.address().port));
