import {
  BasePlugin,
  getUserInputRequests,
  isAgentTool,
  isWorkflow,
  REQUEST_INPUT_FUNCTION_CALL_NAME,
  type AgentTool,
  type BaseNode,
  type Context,
  type Event,
  type LlmRequest,
  type LlmResponse,
  type NodeContext,
} from '@google/adk';
import type { Steps } from './agent-tree.js';
import type { DurableCalls } from './durable-calls.js';
import {
  agentOf,
  confirmationTraces,
  RenewedRequests,
  withOriginalErrors,
  type AppHooks,
  type ToolCall,
} from './internals.js';
import type { ModelCalls } from './model-calls.js';
import { asResponse, responsePart, type ToolResponse } from './results.js';
import type { Translator } from './translator.js';
import type { Part } from './types.js';
import { pauseCall, waitsIn } from './waits.js';

export type Delegate = (tool: AgentTool, args: Record<string, unknown>, toolContext: Context) => Promise<unknown>;

interface NodeCall {
  node: BaseNode;
  nodeContext: NodeContext;
}

/**
 * The adapter's hooks, in one plugin because ADK asks every plugin about every token. The first to answer a hook
 * silences the rest and the agent's callbacks, so this one, which must report what they made of a reply or a result, asks them itself.
 */
export class RunPlugin extends BasePlugin {
  /** The results of the step that each agent is in. ADK drops them all when one of its calls pauses. */
  private readonly step = new Map<string | undefined, Part[]>();
  private readonly renewed = new RenewedRequests();

  constructor(
    private readonly translator: Translator,
    private readonly model: ModelCalls,
    private readonly hooks: AppHooks,
    private readonly steps: Steps,
    private readonly delegate: Delegate,
    /** Present if the run is durable. */
    private readonly calls?: DurableCalls,
  ) {
    super('agui');
  }

  override async beforeToolCallback(call: ToolCall): Promise<ToolResponse | undefined> {
    const { tool, toolArgs: args, toolContext: context } = call;
    const recorded = await this.calls?.start(call);
    // A step's calls run one after another, and ADK does not look at the signal between them.
    if (context.abortSignal?.aborted) return { error: 'The run was stopped.' };
    if (recorded) return recorded;
    // ADK would run these two as they are: a confirmed call does not go through the model's request.
    if (!isAgentTool(tool) && !context.toolConfirmation?.confirmed) return undefined;
    const answer = await this.hooks.beforeTool(call);
    if (answer !== undefined) return asResponse(answer);
    const running = isAgentTool(tool)
      ? this.delegate(tool, args, context)
      : withOriginalErrors(tool).runAsync({ args, toolContext: context });
    return running.then(asResponse, (error: Error) => this.onToolErrorCallback({ ...call, error }));
  }

  override async onToolErrorCallback(call: ToolCall & { error: Error }): Promise<ToolResponse> {
    const answer = await this.hooks.toolError(call);
    return asResponse(answer ?? { error: this.translator.writer.toolFailure(call.error).message });
  }

  override async afterToolCallback(call: ToolCall & { result: ToolResponse }): Promise<ToolResponse | undefined> {
    const response = await this.review(call);
    this.calls?.end(call.toolContext, response);
    return response;
  }

  private async review(call: ToolCall & { result: ToolResponse }): Promise<ToolResponse | undefined> {
    const { tool, toolArgs: args, toolContext: context, result: response } = call;
    const id = context.functionCallId;
    if (!id || !agentOf(context) || tool.name === REQUEST_INPUT_FUNCTION_CALL_NAME) return undefined;
    const toolConfirmation = context.actions.requestedToolConfirmations[id];
    if (toolConfirmation && context.toolConfirmation) {
      this.renewed.add(context.agentName, { originalFunctionCall: { id, name: tool.name, args }, toolConfirmation });
    }
    if (toolConfirmation) return {};
    const result = this.calls?.isReplayed(context) ? response : ((await this.hooks.afterTool(call)) ?? response);
    if (tool.isLongRunning && (result === undefined || result === null)) {
      pauseCall(context, { agui: 'result' });
      return {};
    }
    const final = asResponse(result);
    this.step.set(context.agentName, [
      ...(this.step.get(context.agentName) ?? []),
      responsePart({ id, name: tool.name }, final),
    ]);
    this.translator.result(id, final);
    return final;
  }

  override async beforeModelCallback(call: {
    callbackContext: Context;
    llmRequest: LlmRequest;
  }): Promise<LlmResponse | undefined> {
    // A request that is renewed is no reply of a model.
    const asksModel = !this.renewed.has(call.callbackContext);
    const recorded = asksModel ? await this.steps.recorded?.startReply(call.callbackContext) : undefined;
    if (recorded) return this.model.replay(call.callbackContext, call.llmRequest, recorded).then(() => recorded);
    // A budget's refusal aborts the run. ADK then leaves by itself, whereas it logs what a plugin throws.
    await this.model.begin(call.callbackContext, call.llmRequest).catch((error: unknown) => {
      if (!call.callbackContext.abortSignal?.aborted) throw error;
    });
    return this.renewed.raise(call.callbackContext, call.llmRequest);
  }

  override afterModelCallback(call: {
    callbackContext: Context;
    llmResponse: LlmResponse;
  }): Promise<LlmResponse | undefined> {
    return this.model.receive(call.callbackContext, call.llmResponse);
  }

  override onModelErrorCallback(call: {
    callbackContext: Context;
    llmRequest: LlmRequest;
    error: Error;
  }): Promise<LlmResponse> {
    return this.model.fail(call.callbackContext, call.llmRequest, call.error);
  }

  override async beforeNodeCallback({ node, nodeContext }: NodeCall): Promise<unknown> {
    if (isWorkflow(node)) return undefined;
    const skip = await this.steps.recorded?.startNode(node, nodeContext);
    if (skip === undefined) this.steps.startStep(node);
    return skip;
  }

  override async afterNodeCallback({ node, nodeContext }: NodeCall): Promise<undefined> {
    if (isWorkflow(node)) return;
    this.steps.finishStep(node);
    await this.steps.recorded?.endNode(nodeContext);
  }

  /** The results that belong in the session before `event`, if it pauses a step. */
  droppedResults(event: Event): Event[] {
    if (!event.content?.parts?.some((part) => part.functionResponse) && getUserInputRequests(event).length === 0)
      return [];
    const results = this.step.get(event.author) ?? [];
    this.step.delete(event.author);
    const waits = waitsIn([event]).filter((wait) => wait.call);
    if (waits.length === 0) return [];
    const toRun = waits.flatMap(({ agui, call }) => (agui === 'approval' || agui === 'subagent' ? [call] : []));
    return confirmationTraces(event, results, toRun);
  }
}
