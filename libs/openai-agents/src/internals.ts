import { AsyncLocalStorage } from 'node:async_hooks';
import { setImmediate as nextTurn } from 'node:timers/promises';
import {
  getCurrentSpan,
  getHandoff,
  tool,
  Usage,
  type Agent,
  type FunctionTool,
  type Model,
  type Tool,
} from '@openai/agents';
import type { AnyAgent, FunctionCall } from './types.js';

// What the SDK does not document. internals.spec.ts fails when one of these changes.

/** The SDK queues its events in microtasks, so after a turn of the event loop the client has them all. */
export const caughtUp = (): Promise<void> => nextTurn();

export type AgentTool = ReturnType<Agent['asTool']>;

/** Only `asTool` gives a function tool an `on`. */
export const isAgentTool = (tool: Tool): tool is AgentTool => tool.type === 'function' && 'on' in tool;

const FIXED_APPROVAL = String(
  tool({
    name: 'any',
    description: '',
    parameters: { type: 'object', properties: {}, required: [], additionalProperties: true },
    strict: false,
    execute: () => '',
  }).needsApproval,
);

/** Whether `needsApproval` was a boolean. If its function were replaced, the SDK would parse arguments more strictly. */
export const hasFixedApproval = ({ needsApproval }: FunctionTool): boolean => String(needsApproval) === FIXED_APPROVAL;

export async function alwaysNeedsApproval(tool: FunctionTool): Promise<boolean> {
  return hasFixedApproval(tool) && (tool.needsApproval as () => Promise<boolean>)();
}

/** Unlike `clone`, this keeps the agent's class and its lifecycle listeners. */
export function copyOf(agent: AnyAgent, changes: Partial<AnyAgent>): AnyAgent {
  return Object.assign(Object.create(Object.getPrototypeOf(agent) as object) as AnyAgent, agent, changes);
}

export interface RunParts {
  /** All the tools of `owner` in this run, given its own. */
  tools(own: Tool[], owner: AnyAgent, isTaken: (name: string) => boolean): Tool[];
  model(own: AnyAgent['model']): AnyAgent['model'];
}

/** A copy of a shared agent with the run's tools and model. So is every agent that it hands over to. */
export function forRun(agent: AnyAgent, parts: RunParts): AnyAgent {
  return copyOf(agent, {
    model: parts.model(agent.model),
    async getAllTools(...args) {
      const own = await agent.getAllTools(...args);
      const taken = new Set([...agent.tools, ...own].map(({ name }) => name));
      for (const handoff of agent.handoffs) taken.add(getHandoff(handoff).toolName);
      return parts.tools(own, agent, (name) => taken.has(name));
    },
    async getEnabledHandoffs(context) {
      return (await agent.getEnabledHandoffs(context)).map((handoff) =>
        handoff.clone({
          onInvokeHandoff: async (...args) => forRun(await handoff.onInvokeHandoff(...args), parts),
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

/** The name that the SDK's Responses model was made with. Other model classes keep theirs private. */
export const nameOf = (model: Model | string): string | undefined =>
  typeof model === 'string' ? model || undefined : (model as { _model?: string })._model;

const hookedClasses = { getSystemPrompt: new WeakSet<object>(), getAllTools: new WeakSet<object>() };

/** The prototype of the SDK's `Agent` class, unless this method of it is wrapped already. */
function toHook(example: AnyAgent, method: keyof typeof hookedClasses): AnyAgent | undefined {
  let base = example;
  while (method in Object.getPrototypeOf(base)) base = Object.getPrototypeOf(base) as AnyAgent;
  if (hookedClasses[method].has(base)) return undefined;
  hookedClasses[method].add(base);
  return base;
}

/**
 * Awaits `hook` before each model call of any agent. An agent tool hides its agent, and passes none of a run's hooks on
 * to it. But the SDK asks for an agent's instructions once before each call, so that method of its class is wrapped.
 */
export function beforeAnyModelCall(example: AnyAgent, hook: (agent: AnyAgent, instructions?: string) => unknown): void {
  const base = toHook(example, 'getSystemPrompt');
  if (!base) return;
  const original = Reflect.get(base, 'getSystemPrompt');
  base.getSystemPrompt = async function (this: AnyAgent, context) {
    const instructions = await original.call(this, context);
    await hook(this, instructions);
    return instructions;
  };
}

/** Lets `change` replace the tools of any agent, in the same way: the SDK asks for them before each model call. */
export function mapAnyAgentsTools(example: AnyAgent, change: (tool: Tool) => Tool): void {
  const base = toHook(example, 'getAllTools');
  if (!base) return;
  const original = Reflect.get(base, 'getAllTools');
  base.getAllTools = async function (this: AnyAgent, ...args) {
    return (await original.apply(this, args)).map((tool) => change(tool));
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

export const isTimeout = (result: string): boolean => /^Tool '[^']+' timed out after [\d.]+ms\.$/.test(result);

const failureListener = new AsyncLocalStorage<() => void>();
const watchedSpans = new WeakSet<object>();

/**
 * Call it from an `agent_tool_start` listener, to hear if that call fails. A tool's `errorFunction` turns the error
 * into an ordinary result, and the only sign is an error on the current span, which calls share if tracing is off.
 */
export function onToolFailure(listener: () => void): void {
  failureListener.enterWith(listener);
  const span = getCurrentSpan();
  if (!span || watchedSpans.has(span)) return;
  watchedSpans.add(span);
  const setError = span.setError.bind(span);
  span.setError = (error) => {
    if (error.message === 'Error running tool (non-fatal)') failureListener.getStore()?.();
    setError(error);
  };
}
