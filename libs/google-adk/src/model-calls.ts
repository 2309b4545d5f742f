import { createEvent, type Context, type Event, type LlmAgent, type LlmRequest, type LlmResponse } from '@google/adk';
import { adapterError, type AdapterTool } from '../../adapter/src/index.js';
import type { InputGuard } from './input-guard.js';
import { agentOf, isInTool, onModelRequest, sortResults, type AppHooks } from './internals.js';
import { ModelCall } from './model-call.js';
import { addTools, provideTool } from './request-tools.js';
import type { Translator } from './translator.js';

/** The model calls of one agent tree, between ADK's hooks and the app's. */
export class ModelCalls {
  /** By invocation context, of which each running agent has its own. */
  private readonly running = new WeakMap<object, ModelCall>();
  private readonly newest = new Map<string | undefined, { call: ModelCall; context: Context }>();

  constructor(
    private readonly tools: AdapterTool[],
    private readonly translator: Translator,
    private readonly hooks: AppHooks,
    private readonly input: InputGuard,
  ) {}

  async begin(context: Context, request: LlmRequest): Promise<void> {
    const { agentName: name, invocationContext } = context;
    sortResults(request);
    await addTools(this.tools, context, request);
    const previous = this.newest.get(name)?.call;
    // A workflow tries the node again.
    if (previous?.failed || previous?.streaming) this.translator.withdraw(name);
    const { writer } = this.translator;
    const { model, contents, config } = request;
    const provider = model?.includes('gemini') ? 'google' : undefined;
    const prompt = [contents, config?.systemInstruction, config?.tools];
    const call = new ModelCall(request, writer, await writer.beforeModelCall({ provider, model, prompt }));
    this.running.set(invocationContext, call);
    this.newest.set(name, { call, context });
    this.translator.beginModelCall(name, { reviewed: this.hooks.reviewsReplies(context), silent: isInTool(context) });
    const compare = this.input.watch(request);
    onModelRequest(invocationContext, () => {
      call.sent = true;
      compare();
    });
  }

  /** Readies the request's tools for a reply that a model gave an earlier attempt. */
  async replay(context: Context, request: LlmRequest, { content }: LlmResponse): Promise<void> {
    await addTools(this.tools, context, request);
    for (const { functionCall } of content?.parts ?? []) if (functionCall) provideTool(functionCall, request.toolsDict);
    const unmetered = { end: () => {}, discard: () => {} };
    this.newest.set(context.agentName, { call: new ModelCall(request, this.translator.writer, unmetered), context });
  }

  async receive(context: Context, response: LlmResponse): Promise<LlmResponse> {
    const call = this.running.get(context.invocationContext)!;
    try {
      const kept = await call.receive(response, (each) => this.hooks.afterModel(context, each));
      // ADK may make no event of it.
      if (!kept.content) this.translator.cite(context.agentName, kept);
      return kept;
    } catch (error) {
      // ADK would pass on only its text.
      throw (call.error = error);
    }
  }

  /** Returns an event: ADK yields the answer to this hook as it is, and would keep only the text of the error. */
  async fail(context: Context, request: LlmRequest, error: Error): Promise<Event> {
    const { agentName: author, invocationId, invocationContext } = context;
    const call = this.running.get(invocationContext);
    call?.metered.end();
    if (call && !call.sent) this.input.block();
    const answer = await this.hooks.modelError(context, request, error);
    const response = answer ?? { errorCode: 'UNKNOWN_ERROR', errorMessage: error.message };
    if (!response.errorCode) this.newest.delete(author);
    else if (call) call.error ??= error;
    return createEvent({ invocationId, author, branch: invocationContext.branch, ...response });
  }

  /** An event that comes before the request is sent is a callback's answer in the model's place. */
  noteEvent({ author }: Event): void {
    const call = this.newest.get(author)?.call;
    if (call && !call.sent) call.metered.discard();
  }

  /** Takes note of an event with an error code, which is a refusal if it came in place of a call. */
  noteError({ author, errorCode, errorMessage }: Event): void {
    const call = this.newest.get(author)?.call;
    if (!call || call.sent || call.failed) return;
    call.error = adapterError('guardrail', errorMessage ?? errorCode);
    this.input.block();
  }

  agentNamed(name: string | undefined): LlmAgent | undefined {
    const context = this.newest.get(name)?.context;
    return context && agentOf(context);
  }

  /** The agents whose failure is the run's. That of one inside a tool fails only the call. */
  get speakers(): (string | undefined)[] {
    return [...this.newest].flatMap(([name, { context }]) => (isInTool(context) ? [] : [name]));
  }

  /** Throws if the last call of an agent that is done did not end well. */
  end(names: (string | undefined)[]): void {
    for (const name of names) this.newest.get(name)?.call.end();
  }

  /** Throws the cause of a failed node, of which a workflow's own error has only the text. */
  rethrow(): void {
    [...this.newest.values()].findLast(({ call }) => call.failed)?.call.end();
  }
}
