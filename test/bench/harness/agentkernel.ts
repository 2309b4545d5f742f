import { Program } from './processes.js';
import { installPython } from './python.js';
import { ENVIRONMENT, listening } from './servers.js';

const PEERS = 'test/bench/peers';

export function startAgentKernel(providerUrl: string) {
  const model = { OPENAI_BASE_URL: providerUrl, OPENAI_API_KEY: 'unused' };
  const program = new Program(installPython(PEERS), [`${PEERS}/agentkernel_server.py`], {
    env: { ...ENVIRONMENT, ...model, AK_LOGGING__AK__LEVEL: 'ERROR', AK_LOGGING__SYSTEM__LEVEL: 'ERROR' },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  return listening(program, (agent) => `/agui/${agent}`);
}
