import type { InputProcessor } from '@mastra/core/processors';
import type { RequestContext } from '@mastra/core/request-context';
import type { MastraAgent } from './types.js';

// Mastra passes none of a run's options on to subagents, only its request context. So three of their methods are wrapped,
// once, to look for a hook there. Without the hook they behave as before. The specs fail if Mastra stops calling them.

type Tools = Record<string, unknown>;
type Hook = (subagent: MastraAgent, tools: Tools, requestContext: RequestContext) => Promise<Tools>;
type ProcessorHook = (subagent: object) => InputProcessor[];

interface Internals {
  listAgents(options?: object): Record<string, object> | Promise<Record<string, object>>;
  convertTools?(options: { requestContext: RequestContext }): Promise<Tools>;
  listResolvedLLMRequestProcessors(requestContext?: RequestContext, ...overrides: unknown[]): Promise<unknown[]>;
}

const HOOK = 'nestjs-agui.subagentTools';
const PROCESSOR_HOOK = 'nestjs-agui.subagentProcessors';
const wrapped = new WeakSet<object>();

/** Lets `hook` replace the tools of each subagent below `agent`, in the run that has this request context. */
export function onSubagentTools(agent: MastraAgent, requestContext: RequestContext, hook: Hook): void {
  const forSubagents: Hook = async (each, tools, context) => (each === agent ? tools : hook(each, tools, context));
  requestContext.set(HOOK, forSubagents);
  wrap(agent);
}

/** Gives each subagent below `agent` one more processor around its model calls. */
export function addSubagentProcessor(
  agent: MastraAgent,
  requestContext: RequestContext,
  create: () => InputProcessor,
): void {
  const forSubagents: ProcessorHook = (each) => (each === agent ? [] : [create()]);
  requestContext.set(PROCESSOR_HOOK, forSubagents);
  wrap(agent);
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
    const hook = requestContext?.get(PROCESSOR_HOOK) as ProcessorHook | undefined;
    return [...(await listProcessors(requestContext, ...overrides)), ...(hook?.(agent) ?? [])];
  };
  internals.convertTools = async (options) => {
    const tools = await convertTools(options);
    const hook = options.requestContext.get(HOOK) as Hook | undefined;
    return hook ? hook(agent as MastraAgent, tools, options.requestContext) : tools;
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
