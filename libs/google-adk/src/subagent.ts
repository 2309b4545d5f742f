import {
  createEvent,
  type AgentTool,
  type BaseAgent,
  type Context,
  type Event,
  type InvocationContext,
} from '@google/adk';
import type { AgentRun, Scope } from './agent-run.js';
import { stateOf, type Start } from './history.js';
import { agentOfTool, runAgentTool } from './internals.js';
import { pauseCall, waitsIn, type PausePayload } from './waits.js';

/** Runs an `AgentTool` in a run of its own. The tool's runner has no plugins, shows no events and swallows pauses. */
export async function runSubagent(
  tool: AgentTool,
  args: Record<string, unknown>,
  toolContext: Context,
  parent: Scope,
  open: (agent: BaseAgent, start: Start, scope: Scope) => AgentRun,
): Promise<unknown> {
  const agent = agentOfTool(tool);
  const paused = toolContext.toolConfirmation?.payload as Extract<PausePayload, { agui: 'subagent' }> | undefined;
  const writer = parent.writer.subagent(agent.name, { callId: toolContext.functionCallId, id: paused?.subagentRunId });
  let pause: PausePayload | undefined;

  async function* runAsync({ userContent, session }: InvocationContext): AsyncGenerator<Event> {
    const input = userContent!;
    const earlier = [...(paused?.earlier ?? []), ...(paused?.item.events ?? [])];
    const events = paused
      ? [createEvent({ author: 'user', content: input }), ...earlier.map((event) => createEvent(event))]
      : [];
    const state = { ...session.state, ...stateOf(events) };
    const start = { events, state, input, continues: paused !== undefined, pause: paused?.item };
    const run = open(agent, start, { ...parent, tools: [], writer, call: parent.call ?? toolContext.functionCallId });
    await run.execute();
    const item = run.item();
    if (waitsIn(item.events).length > 0)
      pause = { agui: 'subagent', subagentRunId: writer.subagentRunId!, item, earlier };
    else yield* [...earlier, ...item.events].map((event) => createEvent(event));
  }

  try {
    const result = await runAgentTool(tool, { args, toolContext }, runAsync);
    if (pause) {
      pauseCall(toolContext, pause);
      writer.suspend();
    } else writer.finish();
    return result;
  } catch (error) {
    writer.fail();
    throw error;
  }
}
