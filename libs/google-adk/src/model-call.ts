import type { LlmRequest, LlmResponse } from '@google/adk';
import type { OpenModelCall } from '../../../src/index.js';
import { adapterError, finishReason, type AgentWriter } from '../../adapter/src/index.js';
import { isStreamEnd } from './internals.js';
import { provideTool } from './request-tools.js';
import { StreamedCalls } from './streamed-calls.js';
import type { Part } from './types.js';

type Usage = NonNullable<LlmResponse['usageMetadata']>;

/** One call of a model: counts its tokens, notes how it ended and mends ADK's streamed responses. */
export class ModelCall {
  /** False while the app's callbacks look at the request, and for good if one answers in the model's place. */
  sent = false;
  /** What the provider or a callback threw. */
  error?: unknown;
  /** Its text has come in pieces, and not yet whole. */
  streaming = false;
  private reason: ReturnType<typeof finishReason> = 'complete';
  private answered = false;
  private calledTools = false;
  private textSignature?: string;
  private readonly calls = new StreamedCalls();
  private readonly counted: Usage = {};

  constructor(
    private readonly request: LlmRequest,
    private readonly writer: AgentWriter,
    readonly metered: OpenModelCall,
  ) {}

  get failed(): boolean {
    return this.error !== undefined || this.reason !== 'complete';
  }

  /** Returns what ADK should make of a response. `review` asks the app's callbacks for a replacement. */
  async receive(
    raw: LlmResponse,
    review: (response: LlmResponse) => Promise<LlmResponse | undefined>,
  ): Promise<LlmResponse> {
    const response = this.calls.join(raw);
    this.note(response);
    const { partial, content, errorCode } = response;
    // The joined text is still to come, and the app's callbacks must get to see it.
    if (errorCode && !content && this.streaming && !isStreamEnd(response)) return {};
    this.streaming = partial === true;

    const kept = (await review(response)) ?? response;
    if (kept.errorCode && !errorCode) this.error = adapterError('guardrail', kept.errorMessage ?? kept.errorCode);
    else if (partial) return textOnly(kept);

    // A workflow's node would run the calls of a failed reply before the run can end.
    const parts = (kept.content?.parts ?? []).filter((part) => !(this.failed && part.functionCall));
    for (const { functionCall } of parts) {
      if (!functionCall) continue;
      this.calledTools = true;
      provideTool(functionCall, this.request.toolsDict);
    }
    // ADK makes no event of a response without parts, and the text that a callback dropped would stay on screen.
    if (content && parts.length === 0) parts.push({ text: '' });
    return {
      ...kept,
      content: parts.length > 0 ? { role: 'model', parts } : undefined,
      // After tool calls, a last response that holds only usage makes ADK call the model again, even past a transfer.
      ...(this.calledTools && parts.length === 0 && { usageMetadata: undefined }),
      partial: false,
      errorCode: this.failed ? (kept.errorCode ?? this.reason) : undefined,
    };
  }

  /** Call it when the agent is done with the call. Throws unless the reply was complete. */
  end(): void {
    if (this.error !== undefined) throw this.error as Error;
    if (this.sent && !this.answered) this.reason = 'cut';
    if (this.failed) this.writer.endModelCall({ reason: this.reason });
  }

  private note(response: LlmResponse): void {
    const { partial, content, usageMetadata, errorCode, errorMessage = 'no detail' } = response;
    const word = response.finishReason ?? errorCode;
    if (word) this.reason = finishReason(word);
    // ADK drops the frame that says that a prompt was blocked. It leaves a stream with usage and nothing else.
    else if (isStreamEnd(response)) this.reason = this.answered || content ? 'cut' : 'filtered';
    if (errorCode && errorCode !== 'STOP' && !this.failed) {
      this.error = Object.assign(new Error(`The model failed (${errorCode}): ${errorMessage}`), { code: errorCode });
    }
    this.answered = true;

    for (const part of content?.parts ?? []) {
      if (part.functionCall) continue;
      if (partial) this.textSignature ??= part.thoughtSignature;
      else if (part.text && !part.thought && this.textSignature) {
        // Joining the streamed text loses its signature.
        part.thoughtSignature ??= this.textSignature;
        this.textSignature = undefined;
      }
    }
    if (!partial && usageMetadata) this.count(usageMetadata);
  }

  /** Several responses to one call repeat the running totals. */
  private count(usage: Usage): void {
    const added = (...keys: (keyof Usage & `${string}Count`)[]): number =>
      keys.reduce((sum, key) => sum + Math.max(0, (usage[key] ?? 0) - (this.counted[key] ?? 0)), 0);
    this.metered.end({
      inputTokens: added('promptTokenCount', 'toolUsePromptTokenCount'),
      outputTokens: added('candidatesTokenCount', 'thoughtsTokenCount'),
      reasoningTokens: usage.thoughtsTokenCount && added('thoughtsTokenCount'),
      cachedInputTokens: usage.cachedContentTokenCount && added('cachedContentTokenCount'),
    });
    Object.assign(this.counted, usage);
  }
}

const isText = ({ text }: Part): boolean => text !== undefined;

/** A piece of a reply. The last response repeats its other parts, and ADK would run a call from each of the two. */
function textOnly(response: LlmResponse): LlmResponse {
  const { partial, content } = response;
  if (partial && content?.parts?.every(isText)) return response;
  return { partial: true, content: { role: 'model', parts: content?.parts?.filter(isText) ?? [] } };
}
