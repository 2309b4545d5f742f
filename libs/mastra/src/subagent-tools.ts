import type { InputProcessor } from '@mastra/core/processors';
import type { RequestContext } from '@mastra/core/request-context';
import type { MastraAgent } from './types.js';

// Mastra passes none of a run's options on to subagents, only its request context. So three of their methods are wrapped,
// once, to look for a hook there. Without the hook they behave as before. The specs fail if Mastra stops calling them.

type Tools = Record<string, unknown>;

export interface SubagentHooks {
  /** Replaces a subagent's tools. */
  tools(subagent: MastraAgent, tools: Tools, requestContext: RequestContext): Promise<Tools>;
  /** Makes one more processor for a subagent's model calls. */
  processor(): InputProcessor;
}

interface Internals {
  listAgents(options?: object): Record<string, object> | Promise<Record<string, object>>;
  convertTools?(options: { requestContext: RequestContext }): Promise<Tools>;
  listResolvedLLMRequestProcessors(requestContext?: RequestContext, ...overrides: unknown[]): Promise<unknown[]>;
}

const HOOKS = 'nestjs-agui.subagentHooks';
const wrapped = new WeakSet<object>();

/** Applies `hooks` to each subagent below `root`, in the run that has this request context. */
export function hookSubagents(root: MastraAgent, requestContext: RequestContext, hooks: SubagentHooks): void {
  requestContext.set(HOOKS, (agent: object) => (agent === root ? undefined : hooks));
  wrap(root);
}

function hooksFor(agent: object, requestContext: RequestContext | undefined): SubagentHooks | undefined {
  return (requestContext?.get(HOOKS) as ((agent: object) => SubagentHooks | undefined) | undefined)?.(agent);
}

function wrap(agent: object): void {
  const internals = agent as Internals;
  // An entry of `agents` need not be an `Agent`.
  if (wrapped.has(agent) || !internals.convertTools) return;
  wrapped.add(agent);
  const convertTools = internals.convertTools.bind(agent);
  const listAgents = internals.listAgents.bind(agent);
  const listProcessors = internals.listResolvedLLMRequestProcessors.bind(agent);
  internals.listResolvedLLMRequestProcessors = async (requestContext, ...overrides) => {
    const hooks = hooksFor(agent, requestContext);
    return [...(await listProcessors(requestContext, ...overrides)), ...(hooks ? [hooks.processor()] : [])];
  };
  internals.convertTools = async (options) => {
    const tools = await convertTools(options);
    const { requestContext } = options;
    return hooksFor(agent, requestContext)?.tools(agent as MastraAgent, tools, requestContext) ?? tools;
  };
  // `agents` may be a function that makes new ones each time.
  internals.listAgents = (options) => {
    const listed = listAgents(options);
    if (listed instanceof Promise) return listed.then(wrapEach);
    return wrapEach(listed);
  };
}

function wrapEach(agents: Record<string, object>): Record<string, object> {
  for (const agent of Object.values(agents)) wrap(agent);
  return agents;
}
