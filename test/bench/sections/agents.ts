import assert from 'node:assert/strict';
import { text } from 'node:stream/consumers';
import { startAgentKernel } from '../harness/agentkernel.js';
import { chosen, compare, table } from '../harness/measure.js';
import { cleanUp } from '../harness/processes.js';
import { startCopilotKit, startNestSse, startOurs, startServer } from '../harness/servers.js';
import { burst, compareOn, onNewThreads, paced } from '../harness/workloads.js';
import { FRAMEWORKS } from '../servers/frameworks.js';
import { FRAMING_EVENTS, prompt } from '../servers/script.js';

const TOKENS = 1000;

export async function adapters() {
  const row = table('CPU per 1,000-token reply, ms', 'Served and stored', 'Drained directly', 'Extra, %');
  for (const [name] of chosen(FRAMEWORKS)) {
    const env = { FRAMEWORK: name, PROVIDER: (await startServer('provider')).origin };
    const [ours, direct] = await Promise.all([startOurs({ server: 'framework', env }), startServer('framework', env)]);
    const [served, drained] = await compare(
      onNewThreads(15, 5, (thread) => thread.turn(TOKENS))(ours),
      onNewThreads(15, 5, async (thread) => {
        assert.equal(Number(await text(await thread.post('scripted', prompt(TOKENS)))), TOKENS);
      })(direct),
    );
    row(name, served.cpuMs, drained.cpuMs, Math.round(100 * (served.cpuMs / drained.cpuMs - 1)));
    await cleanUp();
  }
}

export async function relay() {
  const remote = await startNestSse();
  const env = { REMOTE_URL: remote.origin + remote.runPath('scripted') };
  const servers = await Promise.all([startOurs({ server: 'relay', env }), startCopilotKit(env)]);
  const row = table('CPU per relayed event, µs', 'nestjs-agui', 'CopilotKit', 'CopilotKit ÷ ours');
  const workloads = { Burst: { workload: burst, deltas: 1000 }, Paced: { workload: paced, deltas: 200 } };
  for (const [name, { workload, deltas }] of chosen(workloads)) {
    const costs = await compareOn(servers, workload);
    const [ours, peer] = costs.map(({ cpuMs }) => (1000 * cpuMs) / (deltas + FRAMING_EVENTS));
    row(name, ours, peer, peer / ours);
  }
}

export async function agentkernel() {
  const { origin } = await startServer('provider');
  const servers = [
    await startOurs({ server: 'framework', env: { FRAMEWORK: 'OpenAI Agents', PROVIDER: origin } }),
    await startAgentKernel(`${origin}/v1`),
  ];
  const row = table('CPU per run of an OpenAI Agents agent, ms', 'nestjs-agui', 'agentkernel', 'agentkernel ÷ ours');
  const workloads = {
    '20 tokens': onNewThreads(100, 20, (thread) => thread.turn(20)),
    '1,000 tokens': onNewThreads(10, 5, (thread) => thread.turn(TOKENS)),
  };
  for (const [name, workload] of chosen(workloads)) {
    const [ours, peer] = await compareOn(servers, workload);
    row(name, ours.cpuMs, peer.cpuMs, peer.cpuMs / ours.cpuMs);
  }
}
