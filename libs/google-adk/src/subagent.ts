import { randomUUID } from 'node:crypto';
import { EventType } from '@ag-ui/core';
import {
  createEvent,
  InMemorySessionService,
  type AgentTool,
  type BaseAgent,
  type Context,
  type Event,
  type InvocationContext,
} from '@google/adk';
import type { AgentRun, Scope } from './agent-run.js';
import type { Start } from './history.js';
import { patched } from './patched.js';
import { pauseCall, waitsIn, type PausePayload } from './waits.js';

/**
 * Runs an `AgentTool` in a run of its own. The tool's runner has no plugins, shows no events and swallows pauses, so it
 * gets a stand-in for its private `agent`, and is left to map the input, the state and the result.
 */
export async function runSubagent(
  tool: AgentTool,
  args: Record<string, unknown>,
  toolContext: Context,
  parent: Scope,
  open: (agent: BaseAgent, start: Start, scope: Scope) => AgentRun,
): Promise<unknown> {
  const agent = Reflect.get(tool, 'agent') as BaseAgent;
  const paused = toolContext.toolConfirmation?.payload as Extract<PausePayload, { agui: 'subagent' }> | undefined;
  const { emit, subagentRunId: parentSubagentRunId } = parent;
  const subagentRunId = paused?.subagentRunId ?? randomUUID();
  let pause: PausePayload | undefined;

  async function* runAsync({ userContent, session }: InvocationContext): AsyncGenerator<Event> {
    const input = userContent!;
    const earlier = [...(paused?.earlier ?? []), ...(paused?.item.events ?? [])];
    const events = paused
      ? [createEvent({ author: 'user', content: input }), ...earlier.map((event) => createEvent(event))]
      : [];
    const start = { events, state: session.state, input, continues: paused !== undefined, pause: paused?.item };
    const run = open(agent, start, { ...parent, tools: [], subagentRunId });
    await run.execute();
    const item = run.item();
    if (waitsIn(item.events).length > 0) pause = { agui: 'subagent', subagentRunId, item, earlier };
    else yield* [...earlier, ...item.events].map((event) => createEvent(event));
  }

  emit({
    type: EventType.SUBAGENT_STARTED,
    subagentRunId,
    name: agent.name,
    parentSubagentRunId,
    parentToolCallId: toolContext.functionCallId,
  });
  try {
    const invocationContext = toolContext.invocationContext.clone({ sessionService: new InMemorySessionService() });
    const result = await patched(tool, { agent: patched(agent, { runAsync }) }).runAsync({
      args,
      toolContext: patched(toolContext, { invocationContext }),
    });
    if (pause) pauseCall(toolContext, pause);
    emit({ type: EventType.SUBAGENT_FINISHED, subagentRunId, outcome: { type: pause ? 'suspended' : 'success' } });
    return result;
  } catch (error) {
    emit({ type: EventType.SUBAGENT_ERROR, subagentRunId, message: 'The subagent failed.' });
    throw error;
  }
}
