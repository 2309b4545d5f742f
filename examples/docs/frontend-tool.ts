import type { HttpAgent } from '@ag-ui/client';

export async function askWithClock(agent: HttpAgent): Promise<void> {
  const tools = [{ name: 'local_time', description: "The user's local time", parameters: { type: 'object' } }];
  let pending: string[] = [];
  do {
    for (const toolCallId of pending.splice(0)) {
      agent.addMessage({ id: crypto.randomUUID(), role: 'tool', toolCallId, content: new Date().toString() });
    }
    await agent.runAgent(
      { tools },
      { onRunFinishedEvent: (run) => void (pending = run.outcome === 'success' ? run.pendingToolCallIds : []) },
    );
  } while (pending.length);
}
