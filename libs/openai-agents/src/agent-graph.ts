import { getHandoff, type Agent, type FunctionTool, type RunContext, type Tool } from '@openai/agents';
import type { AnyAgent } from './types.js';

export type AgentTool = ReturnType<Agent['asTool']>;

/** Only `asTool` gives a function tool an `on`. */
export const isAgentTool = (tool: Tool): tool is AgentTool => tool.type === 'function' && 'on' in tool;

/** Finds an agent among those that `root` may hand over to, directly or not. */
export async function findAgent(root: AnyAgent, name: string, context: RunContext): Promise<AnyAgent | undefined> {
  const reachable = new Set([root]);
  for (const agent of reachable) {
    if (agent.name === name) return agent;
    for (const handoff of await agent.getEnabledHandoffs(context)) reachable.add(handoff.agent);
  }
  return undefined;
}

/** Unlike `clone`, this keeps the agent's class and its lifecycle listeners. */
export function copyOf(agent: AnyAgent, changes: Partial<AnyAgent>): AnyAgent {
  return Object.assign(Object.create(Object.getPrototypeOf(agent) as object) as AnyAgent, agent, changes);
}

export interface Equipment {
  tools(isTaken: (name: string) => boolean): FunctionTool[];
  /** What stands in for one of the agent's agent tools. */
  delegate(tool: AgentTool, owner: AnyAgent): Tool;
}

/** A copy of a shared agent with the run's tools. So is every agent that it hands over to. */
export function equip(agent: AnyAgent, equipment: Equipment): AnyAgent {
  return copyOf(agent, {
    async getAllTools(...args) {
      const own = await agent.getAllTools(...args);
      const taken = new Set([...agent.tools, ...own].map(({ name }) => name));
      for (const handoff of agent.handoffs) taken.add(getHandoff(handoff).toolName);
      return [
        ...own.map((tool) => (isAgentTool(tool) ? equipment.delegate(tool, agent) : tool)),
        ...equipment.tools((name) => taken.has(name)),
      ];
    },
    async getEnabledHandoffs(context) {
      return (await agent.getEnabledHandoffs(context)).map((handoff) =>
        handoff.clone({ onInvokeHandoff: async (...args) => equip(await handoff.onInvokeHandoff(...args), equipment) }),
      );
    },
  });
}
