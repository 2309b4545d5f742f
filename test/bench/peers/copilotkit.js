// The runtime in memory, on its lightest host. The agents extend @ag-ui/client 1.0.5, which is quicker than its own.
import { createServer } from 'node:http';
import { AbstractAgent, HttpAgent } from '@ag-ui/client';
import { CopilotRuntime } from '@copilotkit/runtime/v2';
import { createCopilotNodeListener } from '@copilotkit/runtime/v2/node';
import { from } from 'rxjs';
import { announce, reply, userOf } from '../servers/script.js';

class ScriptedAgent extends AbstractAgent {
  run(input) {
    return from(reply(input, input.messages.at(-1).content));
  }
}

const { REMOTE_URL } = process.env;
const runtime = new CopilotRuntime({
  agents: { scripted: REMOTE_URL ? new HttpAgent({ url: REMOTE_URL }) : new ScriptedAgent() },
  identifyUser(request) {
    const id = userOf(request.headers.get('authorization'));
    return { id, name: id };
  },
});
const server = createServer(createCopilotNodeListener({ runtime, basePath: '/copilotkit' }));
server.listen(0, '127.0.0.1', () => announce(server.address().port));
