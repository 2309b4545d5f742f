import { setTimeout as sleep } from 'node:timers/promises';
import type { WorkflowsStorage } from '@mastra/core/storage';
import type { WorkflowRunState } from '@mastra/core/workflows';
import type { MastraAgent } from './types.js';

export interface Snapshot {
  workflowName: string;
  runId: string;
  snapshot: WorkflowRunState;
}

// Mastra's internal names for an agent's run and its current step.
const LOOP = 'agentic-loop';
const STEP = 'executionWorkflow';

/**
 * Moves a suspended subagent out of Mastra's storage, with the subagents that it waits for, innermost last.
 * Kept in the thread instead, it can resume on any replica and goes when the thread is deleted.
 */
export async function takeSnapshots(agent: MastraAgent, runId: string): Promise<Snapshot[]> {
  const store = await storeOf(agent);
  // The subagent's stream closes before its snapshot is written.
  for (
    let waited = 0;
    (await store.loadWorkflowRunStatus({ workflowName: LOOP, runId })) !== 'suspended';
    waited += 10
  ) {
    if (waited > 10_000) throw new Error('Mastra did not store the suspended subagent.');
    await sleep(10);
  }
  return take(store, runId);
}

async function take(store: WorkflowsStorage, runId: string): Promise<Snapshot[]> {
  const taken: Snapshot[] = [];
  for (const workflowName of [LOOP, STEP]) {
    const snapshot = await store.loadWorkflowSnapshot({ workflowName, runId });
    if (!snapshot) continue;
    taken.push({ workflowName, runId, snapshot });
    await store.deleteWorkflowRunById({ workflowName, runId });
  }
  const step = taken[0]?.snapshot.context[STEP] as { suspendPayload?: { suspendedToolRunId?: string } } | undefined;
  const inner = step?.suspendPayload?.suspendedToolRunId;
  return inner ? [...taken, ...(await take(store, inner))] : taken;
}

export async function restoreSnapshots(agent: MastraAgent, snapshots: Snapshot[]): Promise<void> {
  for (const snapshot of snapshots) await (await storeOf(agent)).persistWorkflowSnapshot(structuredClone(snapshot));
}

async function storeOf(agent: MastraAgent): Promise<WorkflowsStorage> {
  const store = await agent.getMastraInstance()?.getStorage()?.getStore('workflows');
  if (!store) {
    throw new Error(
      `A subagent of "${agent.name}" cannot pause unless you register that agent: new Mastra({ agents }).`,
    );
  }
  return store;
}
