import { isRunnableRoot } from '@google/adk';
import { finishedEvent, type Emit } from '../../../src/index.js';
import { AgentRun } from './agent-run.js';
import { startOf } from './history.js';
import { interruptsOf, waitsIn } from './waits.js';
import type { AdkContext, GoogleAdkAgent } from './types.js';

export async function runAgent(agent: GoogleAdkAgent, context: AdkContext, emit: Emit): Promise<void> {
  if (!isRunnableRoot(agent)) throw new Error('create() must return an ADK agent or a Workflow.');
  const run = new AgentRun(agent, startOf(agent, context), { context, emit, tools: context.tools });
  await run.execute();
  if (context.run.signal.aborted) return;

  const item = run.item();
  context.keep([item]);
  emit(finishedEvent(context.run, interruptsOf(waitsIn(item.events)), run.output));
}
