import { getHandoff, Usage, type Agent, type FunctionTool, type Model, type Tool } from '@openai/agents';
import type { AnyAgent, FunctionCall } from './types.js';

// What the SDK does not document. internals.spec.ts fails when one of these changes.

export type AgentTool = ReturnType<Agent['asTool']>;

/** Only `asTool` gives a function tool an `on`. */
export const isAgentTool = (tool: Tool): tool is AgentTool => tool.type === 'function' && 'on' in tool;

/** Unlike `clone`, this keeps the agent's class and its lifecycle listeners. */
export function copyOf(agent: AnyAgent, changes: Partial<AnyAgent>): AnyAgent {
  return Object.assign(Object.create(Object.getPrototypeOf(agent) as object) as AnyAgent, agent, changes);
}

export interface InjectedTools {
  tools(isTaken: (name: string) => boolean): FunctionTool[];
  /** What stands in for one of the agent's agent tools. */
  delegate(tool: AgentTool, owner: AnyAgent): Tool;
}

/** A copy of a shared agent with the run's tools. So is every agent that it hands over to. */
export function withTools(agent: AnyAgent, injected: InjectedTools): AnyAgent {
  return copyOf(agent, {
    async getAllTools(...args) {
      const own = await agent.getAllTools(...args);
      const taken = new Set([...agent.tools, ...own].map(({ name }) => name));
      for (const handoff of agent.handoffs) taken.add(getHandoff(handoff).toolName);
      return [
        ...own.map((tool) => (isAgentTool(tool) ? injected.delegate(tool, agent) : tool)),
        ...injected.tools((name) => taken.has(name)),
      ];
    },
    async getEnabledHandoffs(context) {
      return (await agent.getEnabledHandoffs(context)).map((handoff) =>
        handoff.clone({
          onInvokeHandoff: async (...args) => withTools(await handoff.onInvokeHandoff(...args), injected),
        }),
      );
    },
  });
}

/** The SDK runs a tool only for a model, so this one makes the call. */
export function modelThatMakes(call: FunctionCall): Model {
  return {
    getResponse: () => Promise.resolve({ usage: new Usage(), output: [call] }),
    getStreamedResponse() {
      throw new Error('A single call is never streamed.');
    },
  };
}

/** The SDK writes the app's run context, secrets included, into a state and into each state nested in it. */
export function withoutContext(text: string): string {
  const state = JSON.parse(text) as { context: { context: unknown }; pendingAgentToolRuns: Record<string, string> };
  state.context.context = {};
  for (const [key, nested] of Object.entries(state.pendingAgentToolRuns))
    state.pendingAgentToolRuns[key] = withoutContext(nested);
  return JSON.stringify(state);
}

/** A tool without an `errorFunction` discards its error, or that of its arguments, and returns a fixed text. */
export const isToolError = (result: string): boolean =>
  /^An error occurred while (running the tool|parsing tool arguments)\. Please try again/.test(result);
