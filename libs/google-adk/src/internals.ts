import {
  BasePlugin,
  createEventActions,
  FunctionTool,
  generateClientFunctionCallId,
  InMemorySessionService,
  isLlmAgent,
  LongRunningFunctionTool,
  REQUEST_CONFIRMATION_FUNCTION_CALL_NAME as CONFIRMATION,
  REQUEST_INPUT_FUNCTION_CALL_NAME,
  type AgentTool,
  type BaseAgent,
  type BaseTool,
  type Context,
  type Event,
  type InvocationContext,
  type LlmAgent,
  type LlmRequest,
  type LlmResponse,
  type NodeContext,
  type RunAsyncToolRequest,
} from '@google/adk';
import { responsePart, resultsEvent, type ToolResponse } from './results.js';
import type { FunctionCall, Part } from './types.js';

// What ADK does not document. The peer range is pinned for its sake, and its tests fail when it changes.

/** The object with some members replaced. The original, which runs share, stays as it is. */
const patched = <T extends object>(original: T, changes: object): T =>
  Object.assign(Object.create(original) as T, changes);

/** ADK has no class or code for this error. */
export const isCallLimit = (error: unknown): boolean => String(error).includes('Max number of llm calls limit');

/** The hint that ADK gives a confirmation by default tells a programmer how to answer. */
export const isDefaultHint = (hint = ''): boolean => hint.includes('FunctionResponse');

/** ADK turns whatever a plugin throws into a plain error. */
export const isPluginError = (error: unknown): boolean => String(error).includes('Error in plugin');

/** Whether ADK wrote this response at the end of Gemini's stream. Other models need not give a finish reason. */
export const isStreamEnd = (response: LlmResponse): boolean =>
  response.partial === false && 'errorCode' in response && 'groundingMetadata' in response;

/** ADK has no hook between the app's callbacks and the model, but it counts the call there. */
export function onModelRequest(context: InvocationContext, listener: () => void): void {
  context.incrementLlmCallCount = (): void => {
    listener();
    (Object.getPrototypeOf(context) as InvocationContext).incrementLlmCallCount.call(context);
  };
}

/** Gemini 2 refuses a response schema beside tools. For an agent with tools of its own, ADK does what this does. */
export async function answerThroughTool(toolContext: Context, llmRequest: LlmRequest): Promise<void> {
  const { config } = llmRequest;
  const parameters = agentOf(toolContext)?.outputSchema;
  if (!parameters || !config?.responseSchema) return;
  delete config.responseSchema;
  delete config.responseMimeType;
  const name = 'set_model_response';
  const description = 'Gives your final answer. Always answer with this tool, never with text.';
  await new FunctionTool({ name, description, parameters, execute: () => null }).processLlmRequest({
    toolContext,
    llmRequest,
  });
  config.systemInstruction = `${(config.systemInstruction as string | undefined) ?? ''}\n\nGive your final answer by calling ${name}.`;
}

const POSITION = Symbol('position');
type Placed = Part & { [POSITION]?: number };

/**
 * ADK lists a step's results as they came and removes its own ids, so Gemini would pair a late result with another
 * call. Each result gets its call's position, which ADK copies into the request and JSON leaves out.
 */
export class CallOrder {
  private readonly positions = new Map<string | undefined, number>();

  mark(event: Event): Event {
    for (const [index, part] of ((event.content?.parts ?? []) as Placed[]).entries()) {
      if (part.functionCall) this.positions.set(part.functionCall.id, index);
      if (part.functionResponse) part[POSITION] = this.positions.get(part.functionResponse.id);
    }
    return event;
  }
}

export function sortResults({ contents }: LlmRequest): void {
  const position = (part: Placed): number => part[POSITION] ?? Number.MAX_SAFE_INTEGER;
  for (const { parts } of contents) parts?.sort((a, b) => position(a) - position(b));
}

/** ADK runs a confirmed call only if it finds a result that asked for the confirmation. The real one replaces it. */
export function confirmationTraces(request: Event, results: Part[], toRun: FunctionCall[]): Event[] {
  const parts = [...results, ...toRun.map((call) => responsePart(call, { status: 'paused' }))];
  const actions = createEventActions({ requestedToolConfirmations: request.actions.requestedToolConfirmations });
  return parts.length > 0 ? [resultsEvent(request, parts, { actions })] : [];
}

type Run = (agent: BaseAgent, view: BaseAgent, context: InvocationContext) => ReturnType<BaseAgent['runAsync']>;

/** A stand-in for a tree of agents, in which `run` takes the place of every `runAsync`. */
export function viewOf(agent: BaseAgent, parentAgent: BaseAgent | undefined, run: Run): BaseAgent {
  const view: BaseAgent = patched(agent, {
    parentAgent,
    runAsync: (context: InvocationContext) => run(agent, view, context),
  });
  return Object.assign(view, { subAgents: agent.subAgents.map((each) => viewOf(each, view, run)) });
}

/** Runs one of ADK's own agents so that it reaches its sub-agents and transfer targets through the view. */
export const runAs: Run = (agent, view, context) => agent.runAsync.call(view, context);

export const agentOf = ({ invocationContext: { agent } }: Context): LlmAgent | undefined =>
  isLlmAgent(agent) ? agent : undefined;

/** Whether the agent runs in a node or a workflow that another agent called as a tool. */
export const isInTool = ({ invocationContext }: Context): boolean => invocationContext.nodeToolDepth > 0;

/** ADK's own tools that only steer the run, and so may run again. */
export const hasNoEffect = ({ name }: BaseTool): boolean =>
  ['transfer_to_agent', 'exit_loop', REQUEST_INPUT_FUNCTION_CALL_NAME].includes(name);

/** The answer to `beforeNodeCallback` that skips a node. By itself that hook can give no route, and must give an output. */
export function skipNode(context: NodeContext, { output, route }: { output?: unknown; route?: unknown }): null {
  Object.defineProperty(Object.assign(context, { route }), 'output', { get: () => output, set: () => {} });
  return null;
}

export interface ToolCall {
  tool: BaseTool;
  toolArgs: Record<string, unknown>;
  toolContext: Context;
}

/** Asks the app's hooks as ADK would: the plugins, then the agent's callbacks, until one answers. */
export class AppHooks {
  constructor(private readonly plugins: BasePlugin[]) {}

  beforeTool(call: ToolCall): Promise<ToolResponse | undefined> {
    const { tool, toolArgs: args, toolContext: context } = call;
    const callbacks = agentOf(context)?.canonicalBeforeToolCallbacks;
    return this.ask((plugin) => plugin.beforeToolCallback(call), callbacks, { tool, args, context });
  }

  afterTool(call: ToolCall & { result: ToolResponse }): Promise<ToolResponse | undefined> {
    const { tool, toolArgs: args, toolContext: context, result: response } = call;
    const callbacks = agentOf(context)?.canonicalAfterToolCallbacks;
    return this.ask((plugin) => plugin.afterToolCallback(call), callbacks, { tool, args, context, response });
  }

  toolError(call: ToolCall & { error: Error }): Promise<ToolResponse | undefined> {
    return this.ask((plugin) => plugin.onToolErrorCallback(call));
  }

  afterModel(context: Context, response: LlmResponse): Promise<LlmResponse | undefined> {
    const call = { callbackContext: context, llmResponse: response };
    const callbacks = agentOf(context)?.canonicalAfterModelCallbacks;
    return this.ask((plugin) => plugin.afterModelCallback(call), callbacks, { context, response });
  }

  modelError(callbackContext: Context, llmRequest: LlmRequest, error: Error): Promise<LlmResponse | undefined> {
    return this.ask((plugin) => plugin.onModelErrorCallback({ callbackContext, llmRequest, error }));
  }

  /** Whether any hook could rewrite this agent's replies. */
  reviewsReplies(context: Context): boolean {
    const hooks = ['afterModelCallback', 'onEventCallback'] as const;
    const overrides = (plugin: BasePlugin): boolean =>
      hooks.some((hook) => plugin[hook] !== BasePlugin.prototype[hook]);
    return Boolean(agentOf(context)?.canonicalAfterModelCallbacks.length) || this.plugins.some(overrides);
  }

  private async ask<T, TParams>(
    askPlugin: (plugin: BasePlugin) => Promise<T | undefined>,
    callbacks: ((params: TParams) => T | undefined | Promise<T | undefined>)[] = [],
    params?: TParams,
  ): Promise<T | undefined> {
    let answer: T | undefined;
    for (const plugin of this.plugins) answer ??= await askPlugin(plugin);
    for (const callback of callbacks) answer ??= await callback(params!);
    return answer ?? undefined;
  }
}

export const agentOfTool = (tool: AgentTool): BaseAgent => Reflect.get(tool, 'agent') as BaseAgent;

/** Lets an `AgentTool` map the input, the state and the result, while `runAsync` stands in for its agent. */
export function runAgentTool(
  tool: AgentTool,
  { args, toolContext }: RunAsyncToolRequest,
  runAsync: BaseAgent['runAsync'],
): Promise<unknown> {
  const invocationContext = toolContext.invocationContext.clone({ sessionService: new InMemorySessionService() });
  const standIn = patched(tool, { agent: patched(agentOfTool(tool), { runAsync }) });
  return standIn.runAsync({ args, toolContext: patched(toolContext, { invocationContext }) });
}

/** Private fields of `FunctionTool`. */
interface Definition {
  execute(...args: unknown[]): unknown;
  parameters?: { safeParse?(args: unknown): { error?: Error } };
}

/**
 * A `FunctionTool` turns every failure into a plain `Error`. This one tells the model what is wrong with its
 * arguments, and otherwise throws the original, so that the module can tell a 4xx from an error to hide.
 */
export function withOriginalErrors(tool: BaseTool): BaseTool {
  if (tool.runAsync !== FunctionTool.prototype.runAsync) return tool;
  const definition = tool as unknown as Definition;
  return patched(tool, {
    async runAsync(request: RunAsyncToolRequest): Promise<unknown> {
      let original: unknown;
      const execute = async (...args: unknown[]): Promise<unknown> => {
        try {
          return await definition.execute(...args);
        } catch (error) {
          throw (original = error);
        }
      };
      try {
        return await patched(tool, { execute }).runAsync(request);
      } catch (error) {
        if (original instanceof Error) throw original;
        const invalid = definition.parameters?.safeParse?.(request.args).error;
        if (invalid) return { error: `Invalid arguments: ${invalid.message}` };
        throw error;
      }
    },
  });
}

/**
 * ADK ignores a request for confirmation from a call that it runs on a resume, such as a subagent's second pause.
 * These are raised in place of the model's next reply.
 */
export class RenewedRequests {
  private readonly byAgent = new Map<string, Part[]>();

  add(agentName: string, args: Record<string, unknown>): void {
    const request = { functionCall: { id: generateClientFunctionCallId(), name: CONFIRMATION, args } };
    this.byAgent.set(agentName, [...(this.byAgent.get(agentName) ?? []), request]);
  }

  has({ agentName }: Context): boolean {
    return this.byAgent.has(agentName);
  }

  raise({ agentName, invocationContext }: Context, request: LlmRequest): LlmResponse | undefined {
    const parts = this.byAgent.get(agentName);
    if (!parts) return undefined;
    this.byAgent.delete(agentName);
    // Together these make ADK mark the calls as waiting, and end the agent without running them.
    request.toolsDict[CONFIRMATION] = new LongRunningFunctionTool({
      name: CONFIRMATION,
      description: '',
      execute: () => null,
    });
    Object.assign(invocationContext, { runConfig: { ...invocationContext.runConfig, pauseOnToolCalls: true } });
    return { content: { role: 'model', parts } };
  }
}
