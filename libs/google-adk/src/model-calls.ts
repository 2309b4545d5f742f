import { FunctionTool, type Context, type LlmRequest, type LlmResponse } from '@google/adk';
import { toolsBeside, type AdapterTool } from '../../adapter/src/index.js';
import { withOriginalErrors } from './internals.js';
import { ModuleTool } from './module-tool.js';
import type { Translator } from './translator.js';
import type { FunctionCall } from './types.js';

type Usage = NonNullable<LlmResponse['usageMetadata']>;

interface ModelCall {
  request: LlmRequest;
  counted: Usage;
  calledTools: boolean;
  textSignature?: string;
}

/** The prefix of the calls with which ADK itself asks for a person's answer. */
const RESERVED = 'adk_request_';

/** Gives every model call in the tree the run's tools, counts its tokens and mends ADK's streamed replies. */
export class ModelCalls {
  private readonly tools: AdapterTool[];
  /** By invocation context, of which each running agent has its own. */
  private readonly calls = new WeakMap<object, ModelCall>();

  constructor(
    tools: AdapterTool[],
    private readonly translator: Translator,
  ) {
    this.tools = tools.filter(({ name }) => !name.startsWith(RESERVED));
  }

  async begin(toolContext: Context, llmRequest: LlmRequest): Promise<void> {
    this.calls.set(toolContext.invocationContext, { request: llmRequest, counted: {}, calledTools: false });
    this.translator.beginModelCall(toolContext.agentName);
    for (const tool of toolsBeside(this.tools, (name) => Object.hasOwn(llmRequest.toolsDict, name))) {
      await new ModuleTool(tool).processLlmRequest({ toolContext, llmRequest });
    }
  }

  /** Returns the response that should take this one's place, if any. */
  receive({ invocationContext }: Context, response: LlmResponse): LlmResponse | undefined {
    const call = this.calls.get(invocationContext)!;
    const { partial, content, usageMetadata, errorCode } = response;
    for (const part of content?.parts ?? []) {
      if (part.functionCall) {
        call.calledTools = true;
        provideTool(part.functionCall, call.request.toolsDict);
      } else if (partial) call.textSignature ??= part.thoughtSignature;
      else if (part.text && !part.thought && call.textSignature) {
        // Joining the streamed text loses its signature.
        part.thoughtSignature ??= call.textSignature;
        call.textSignature = undefined;
      }
    }
    if (!partial && usageMetadata) this.count(call, usageMetadata);
    // After tool calls, a last response that holds only usage makes ADK call the model again, even past a transfer.
    return call.calledTools && !content && !errorCode ? {} : undefined;
  }

  /** Several responses to one call repeat the running totals. */
  private count(call: ModelCall, usage: Usage): void {
    const added = (...keys: (keyof Usage & `${string}Count`)[]): number =>
      keys.reduce((sum, key) => sum + Math.max(0, (usage[key] ?? 0) - (call.counted[key] ?? 0)), 0);
    this.translator.writer.addUsage({
      model: call.request.model,
      inputTokens: added('promptTokenCount', 'toolUsePromptTokenCount'),
      outputTokens: added('candidatesTokenCount', 'thoughtsTokenCount'),
      reasoningTokens: usage.thoughtsTokenCount && added('thoughtsTokenCount'),
      cachedInputTokens: usage.cachedContentTokenCount && added('cachedContentTokenCount'),
    });
    Object.assign(call.counted, usage);
  }
}

/** ADK fails the run when a model makes up a tool, and would take one with a reserved name for a request of its own. */
function provideTool(call: FunctionCall, tools: LlmRequest['toolsDict']): void {
  const { name = '' } = call;
  if (Object.hasOwn(tools, name)) {
    tools[name] = withOriginalErrors(tools[name]);
    return;
  }
  call.name = name.startsWith(RESERVED) ? `unknown_${name}` : name;
  const execute = (): object => ({ error: `There is no tool named ${name}.` });
  tools[call.name] = new FunctionTool({ name: call.name, description: '', execute });
}
