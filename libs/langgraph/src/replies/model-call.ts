import type { AIMessage, AIMessageChunk } from '@langchain/core/messages';
import type { ChatGeneration } from '@langchain/core/outputs';
import type { OpenModelCall } from '../../../../src/index.js';
import { adapterError, finishReason, replyError, type GeminiGrounding } from '../../../adapter/src/index.js';
import { outputOf } from './blocks.js';
import { isPaused } from './pause-turn.js';
import { repairReply, withArguments } from './repair.js';
import type { ReplyReader } from './reply-reader.js';
import { usageOf } from './usage.js';

/** The fields in which provider packages say how a reply ended. */
interface Details {
  finish_reason?: string;
  finishReason?: string;
  stop_reason?: string;
  done_reason?: string;
  incomplete_details?: { reason?: string } | null;
  messageStop?: { stopReason?: string };
  groundingMetadata?: GeminiGrounding;
}

export interface GeminiChunk {
  candidates?: Details[];
  promptFeedback?: { blockReason?: string };
  error?: { message?: string };
}

/** These packages always name the ending of a whole stream. Of other model classes, silence proves nothing. */
const NAMES_ENDINGS = new Set<unknown>(['openai', 'anthropic', 'google']);

const BAD_CALL = /^(MALFORMED_FUNCTION_CALL|UNEXPECTED_TOOL_CALL)$/;

/** One call of a chat model, from its callbacks. A call without a `reader` is only counted. */
export class ModelCall {
  message?: AIMessage;
  /** Why the reply is not whole, by what its provider said or failed to say. */
  failure?: unknown;
  /** What the call threw. */
  error?: unknown;
  metered?: OpenModelCall;
  private word?: string;
  private mustNameEnding = false;

  constructor(readonly reader?: ReplyReader) {}

  chunk({ message, generationInfo }: ChatGeneration): void {
    this.mustNameEnding ||= NAMES_ENDINGS.has((message as AIMessage).response_metadata.model_provider);
    // Read for each chunk, since LangChain joins a word that comes twice.
    this.note(message.response_metadata);
    this.note(generationInfo);
    this.reader?.chunk(message as AIMessageChunk);
  }

  /** `@langchain/google` makes no message of a blocked prompt or an error, but reports each chunk as an event. */
  geminiChunk({ candidates, promptFeedback, error }: GeminiChunk): void {
    this.note(candidates?.[0]);
    if (promptFeedback?.blockReason) this.word = 'content_filter';
    if (error) this.failure = new Error(error.message, { cause: error });
  }

  end({ message, generationInfo }: ChatGeneration): void {
    const whole = (this.message = message as AIMessage);
    if (!this.word) for (const details of [whole.response_metadata, generationInfo]) this.note(details);
    const paused = isPaused(whole);
    this.reader?.end(withArguments(whole), paused);
    repairReply(whole, paused);
    this.metered?.end(whole.usage_metadata && usageOf(whole.usage_metadata));
    if (outputOf(whole).some(({ type }) => type === 'mcp_approval_request')) {
      this.failure = adapterError('unsupported_approval', "LangChain cannot answer a hosted MCP tool's approval.");
    }
    if (BAD_CALL.test(this.word ?? '')) this.failure = new Error(`The model's reply ended with ${this.word}.`);
    if (this.word || this.mustNameEnding) this.judge(paused ? 'length' : this.word);
  }

  fail(error: unknown): void {
    this.metered?.end();
    this.reader?.end();
    if (this.word) this.judge(this.word);
    this.error = error;
  }

  private judge(word: string | undefined): void {
    if (this.reader) this.failure ??= replyError(finishReason(word));
  }

  private note(details: Details | undefined): void {
    if (!details) return;
    this.word =
      details.incomplete_details?.reason ||
      details.finish_reason ||
      details.finishReason ||
      details.stop_reason ||
      details.done_reason ||
      details.messageStop?.stopReason ||
      this.word;
    if (details.groundingMetadata && this.reader) {
      this.reader.hosted.grounding = { ...this.reader.hosted.grounding, ...details.groundingMetadata };
    }
  }
}
