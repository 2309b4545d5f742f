import type { Context } from '@google/adk';
import { MISSING_RESULTS, type AgentWriter } from '../../adapter/src/index.js';
import type { Durability } from './durability.js';
import { agentOf, hasNoEffect, isInTool, type ToolCall } from './internals.js';
import { ModuleTool } from './module-tool.js';
import type { RecordedCall, Visit } from './replay-log.js';
import type { ToolResponse } from './results.js';
import { waitsIn, type PausePayload } from './waits.js';

/** The tool calls of one agent tree in a durable run: each is stored before it starts, and none runs twice. */
export class DurableCalls {
  private readonly visits = new WeakMap<Context, Visit<RecordedCall>>();

  /** `parentCall` is the call of the served tree that this one works on, if it is behind an `AgentTool`. */
  constructor(
    private readonly durability: Durability,
    private readonly writer: AgentWriter,
    private readonly parentCall: string | undefined,
  ) {}

  /** Resolves once the tool may start, or to the response that takes its place. */
  async start({ tool, toolContext: context }: ToolCall): Promise<ToolResponse | undefined> {
    const { durability } = this;
    const id = context.functionCallId;
    // A `Workflow`'s tool node is a node like any other.
    if (!id || !agentOf(context)) return undefined;
    await durability.caughtUp();
    if (this.parentCall || isInTool(context)) this.noteInnerCalls(id);
    else if (!hasNoEffect(tool)) {
      const visit = durability.log.visit('call', context.agentName, context.invocationContext.branch);
      this.visits.set(context, visit);
      if (visit.earlier) return this.replay(context, id, visit.earlier);
      // The module keeps its own record of the calls to its tools.
      if (!(tool instanceof ModuleTool)) {
        visit.record({});
        durability.started.add(id);
        durability.busy.add(context);
        for (const inner of pausedCalls(context.toolConfirmation?.payload)) durability.innerCalls.set(inner, [id]);
        durability.note();
      }
    }
    await durability.flush();
    return undefined;
  }

  /** Whether the response is one that the app's callbacks have seen in an earlier attempt. */
  isReplayed(context: Context): boolean {
    return this.visits.get(context)?.earlier?.response !== undefined;
  }

  end(context: Context, response: ToolResponse | undefined): void {
    if (this.isReplayed(context)) return;
    const { durability } = this;
    const { actions } = context;
    // ADK takes the `temp:` keys out of the delta, and later calls of the run may read them.
    this.visits.get(context)?.record({ response, actions: { ...actions, stateDelta: { ...actions.stateDelta } } });
    durability.started.delete(context.functionCallId ?? '');
    durability.busy.delete(context);
    durability.note();
  }

  private replay(context: Context, id: string, { response, actions }: RecordedCall): ToolResponse {
    if (!response || !actions) {
      this.writer.missingResult(id, 'unknown');
      return { error: MISSING_RESULTS.unknown };
    }
    const { stateDelta, ...others } = actions;
    for (const [key, value] of Object.entries(stateDelta)) context.state.set(key, value);
    Object.assign(context.actions, others);
    return response;
  }

  /** Notes a call, and the others of its reply, as lost if the tool that they are made in is. */
  private noteInnerCalls(id: string): void {
    const { calls } = this.writer;
    const { reply } = calls.get(id) ?? {};
    const parents = this.parentCall ? [this.parentCall] : [...this.durability.started];
    for (const [each, call] of calls) {
      if (each === id || (reply && call.reply === reply)) this.durability.innerCalls.set(each, parents);
    }
    this.durability.note();
  }
}

/** The calls that a subagent had paused at. */
function pausedCalls(payload: unknown): string[] {
  const pause = payload as PausePayload | undefined;
  if (pause?.agui !== 'subagent') return [];
  return waitsIn(pause.item.events).flatMap((wait) => (wait.call ? [wait.call.id, ...pausedCalls(wait.payload)] : []));
}
