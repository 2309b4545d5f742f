import { AsyncLocalStorage } from 'node:async_hooks';
import type { RunStreamEvent } from '@openai/agents';
import type { AgentWriter } from '../../adapter/src/index.js';
import { isAgentTool, type AgentTool } from './internals.js';
import { resultIn } from './items.js';
import { Translator } from './translator.js';
import type { AnyAgent } from './types.js';

// An agent tool's listeners cannot be removed, and runs share the tool. So it gets one listener for good, which
// finds its run through the async context.
const current = new AsyncLocalStorage<Subagents>();
const heard = new WeakSet<AgentTool>();

function listenToAgentTools(agent: AnyAgent): void {
  for (const tool of agent.tools.filter(isAgentTool)) {
    if (heard.has(tool)) continue;
    heard.add(tool);
    tool.on('*', ({ event, agent: subagent, toolCall }) => {
      if (toolCall) current.getStore()?.push(toolCall.callId, subagent, event);
    });
  }
}

/** Streams the agents that work for a call, at any depth. */
export class Subagents {
  private readonly open = new Map<string, { agent: AnyAgent; translator: Translator }>();

  constructor(private readonly writer: AgentWriter) {}

  during<T>(owner: AnyAgent, work: () => Promise<T>): Promise<T> {
    listenToAgentTools(owner);
    return current.run(this, work);
  }

  push(callId: string, agent: AnyAgent, event: RunStreamEvent): void {
    const subagent = this.open.get(callId) ?? this.start(callId, agent);
    subagent.translator.push(event);
    if (event.type === 'agent_updated_stream_event') listenToAgentTools((subagent.agent = event.agent));
    const result = event.type === 'run_item_stream_event' && resultIn(event.item);
    if (!result) return;
    this.end(result.callId);
    subagent.translator.answer(result.callId, result.text);
  }

  /** The SDK turns a subagent's failure into a result, so the sign of one is that it never gave its answer. */
  end(callId: string): void {
    const subagent = this.open.get(callId);
    if (!subagent) return;
    this.open.delete(callId);
    const { writer, endedOnMessage } = subagent.translator;
    if (endedOnMessage || subagent.agent.toolUseBehavior !== 'run_llm_again') writer.finish();
    else writer.fail();
  }

  private start(callId: string, agent: AnyAgent): { agent: AnyAgent; translator: Translator } {
    listenToAgentTools(agent);
    const caller = this.writer.calls.get(callId)?.reply?.subagentRunId;
    const writers = [...this.open.values()].map(({ translator }) => translator.writer);
    const parent = writers.find(({ subagentRunId }) => subagentRunId === caller) ?? this.writer;
    // The same id in every run, so that a suspended subagent continues under it.
    const translator = new Translator(parent.subagent(agent.name, { callId, id: `subagent-${callId}` }));
    const subagent = { agent, translator };
    this.open.set(callId, subagent);
    return subagent;
  }
}
