import { AsyncLocalStorage } from 'node:async_hooks';
import type { protocol, RunStreamEvent, Tool, ToolInputGuardrailFunction } from '@openai/agents';
import type { AgentWriter } from '../../adapter/src/index.js';
import {
  beforeAnyModelCall,
  caughtUp,
  isAgentTool,
  isToolError,
  mapAnyAgentsTools,
  nameOf,
  onToolFailure,
} from './internals.js';
import { resultIn } from './items.js';
import { Translator } from './translator.js';
import type { AnyAgent } from './types.js';

// Runs share agents and agent tools, and a tool's listeners cannot be removed. So each gets one listener for good, which
// finds its run through the async context.
const current = new AsyncLocalStorage<Subagents>();
const heard = new WeakSet<object>();

function listenToAgentTools(agent: AnyAgent): void {
  for (const tool of agent.tools.filter(isAgentTool)) {
    if (heard.has(tool)) continue;
    heard.add(tool);
    tool.on('*', ({ event, agent: subagent, toolCall }) => {
      if (toolCall) current.getStore()?.push(toolCall.callId, subagent, event);
    });
  }
}

function listenToSubagent(agent: AnyAgent): void {
  listenToAgentTools(agent);
  if (heard.has(agent)) return;
  heard.add(agent);
  agent.on('agent_tool_start', (_context, _tool, { toolCall }) => {
    const writer = current.getStore()?.writer;
    if (writer) markIfFails(toolCall, writer);
  });
}

/** Whether a subagent of the writer's run is at work here. */
export function isInSubagent(writer: AgentWriter): boolean {
  return current.getStore()?.writer === writer;
}

/** For an `agent_tool_start` listener. */
export function markIfFails(call: protocol.ToolCallItem, writer: AgentWriter): void {
  if (call.type === 'function_call') onToolFailure(() => writer.failures.set(call.callId, ''));
}

interface Subagent {
  agent: AnyAgent;
  translator: Translator;
  /** Why a model call of it ended short. The SDK may not know, and pass half an answer on. */
  error?: unknown;
  /** What it has said and read so far, for an estimate of its prompt. */
  items: unknown[];
}

/** Streams the agents that work for a call, at any depth. */
export class Subagents {
  private readonly open = new Map<string, Subagent>();

  constructor(
    readonly writer: AgentWriter,
    /** Present in a durable run. */
    private readonly checkpoint?: () => Promise<void>,
  ) {}

  during<T>(owner: AnyAgent, work: () => Promise<T>): Promise<T> {
    listenToAgentTools(owner);
    beforeAnyModelCall(owner, (agent, instructions) => current.getStore()?.beforeModelCall(agent, instructions));
    if (this.checkpoint) mapAnyAgentsTools(owner, (tool) => current.getStore()?.checkpointing(tool) ?? tool);
    return current.run(this, work);
  }

  push(callId: string, agent: AnyAgent, event: RunStreamEvent): void {
    const subagent = this.open.get(callId) ?? this.start(callId, agent);
    try {
      subagent.translator.push(event);
    } catch (error) {
      subagent.error = error;
    }
    if (event.type === 'agent_updated_stream_event') listenToSubagent((subagent.agent = event.agent));
    if (event.type === 'run_item_stream_event') subagent.items.push(event.item.rawItem);
    const result = event.type === 'run_item_stream_event' && resultIn(event.item);
    if (!result) return;
    const error = this.end(result.callId, isToolError(result.text));
    if (error) this.writer.toolFailure(error, result.callId);
    subagent.translator.answer(result.callId, result.text);
  }

  /** `failed` says that the call failed. Returns why the subagent's last reply was not whole, if it was not. */
  end(callId: string, failed: boolean): unknown {
    const subagent = this.open.get(callId);
    if (!subagent) return undefined;
    this.open.delete(callId);
    const { agent, translator } = subagent;
    subagent.error ??= translator.endOpenCall();
    // The SDK discards a subagent's error. A failure after a whole answer means that the answer was rejected.
    if (failed && (translator.answered || agent.inputGuardrails.length > 0)) translator.withdraw();
    if (failed || subagent.error) translator.writer.fail();
    else translator.writer.finish();
    return subagent.error;
  }

  /** The tool, made to wait until its call is stored. The SDK knows an agent tool by its identity, so that stays. */
  checkpointing(tool: Tool): Tool {
    const { checkpoint, writer } = this;
    if (!checkpoint || tool.type !== 'function' || isAgentTool(tool)) return tool;
    const run: ToolInputGuardrailFunction = async ({ toolCall }) => {
      await caughtUp();
      if (writer.calls.get(toolCall.callId)?.reply?.subagentRunId) await checkpoint();
      return { behavior: { type: 'allow' } };
    };
    return {
      ...tool,
      inputGuardrails: [...(tool.inputGuardrails ?? []), { type: 'tool_input', name: 'nestjs-agui', run }],
    };
  }

  async beforeModelCall(agent: AnyAgent, instructions: string | undefined): Promise<void> {
    // The usage of its last call may still be on its way.
    await caughtUp();
    const items = [...this.open.values()].find((each) => each.agent === agent)?.items;
    await this.writer.beforeModelCall({ model: nameOf(agent.model), prompt: [instructions, items] });
  }

  private start(callId: string, agent: AnyAgent): Subagent {
    listenToSubagent(agent);
    const caller = this.writer.calls.get(callId)?.reply?.subagentRunId;
    const writers = [...this.open.values()].map(({ translator }) => translator.writer);
    const parent = writers.find(({ subagentRunId }) => subagentRunId === caller) ?? this.writer;
    // The same id in every run, so that a suspended subagent continues under it.
    const translator = new Translator(parent.subagent(agent.name, { callId, id: `subagent-${callId}` }));
    const subagent = { agent, translator, items: [] };
    translator.writer.noteUnchecked(() => (subagent.agent.outputGuardrails.length > 0 ? translator.answerSoFar : []));
    this.open.set(callId, subagent);
    return subagent;
  }
}
