import { execFileSync } from 'node:child_process';
import { Program } from './processes.js';
import { ENVIRONMENT, listening } from './servers.js';

const PEERS = 'test/bench/peers';
const PYTHON = `${PEERS}/.venv/bin/python`;

export function startAgentKernel(providerUrl: string) {
  execFileSync(process.env.PYTHON ?? 'python3', ['-m', 'venv', `${PEERS}/.venv`]);
  execFileSync(PYTHON, ['-m', 'pip', 'install', '--quiet', '--no-deps', '-r', `${PEERS}/requirements.txt`]);
  const model = { OPENAI_BASE_URL: providerUrl, OPENAI_API_KEY: 'unused' };
  const program = new Program(PYTHON, [`${PEERS}/agentkernel_server.py`], {
    env: { ...ENVIRONMENT, ...model, AK_LOGGING__AK__LEVEL: 'ERROR', AK_LOGGING__SYSTEM__LEVEL: 'ERROR' },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  return listening(program, (agent) => `/agui/${agent}`);
}
