import { isRecord } from '../protocol/json.js';
import type { AgentWriter } from './agent-writer.js';
import { finishReason, isPausedTurn, replyError } from './finish-reason.js';
import { GeminiOutput, type GeminiGrounding } from './gemini-output.js';
import { mediaPart } from './media-part.js';

/** What the AI SDK's provider packages attach to a part, by provider. */
type ProviderMetadata = Record<string, Record<string, unknown> | undefined>;

export interface LoopSource {
  url?: string;
  title?: string;
  filename?: string;
  providerMetadata?: ProviderMetadata;
}

export interface LoopCall {
  toolCallId: string;
  toolName: string;
  providerExecuted?: boolean;
}

export interface StepEnd {
  /** The provider's own word for the ending. */
  rawReason?: string;
  providerMetadata?: ProviderMetadata;
}

/** Writes what a model of the AI SDK's provider packages sends, whichever framework passes it on. */
export class LoopOutput {
  /** A step has started and not ended. */
  inStep = false;
  /** The provider paused its turn, and wants to be called again with what it has sent. */
  paused = false;
  private summaryId?: string;
  private itemId?: unknown;
  /** By id, the names of the provider's own calls that came without arguments. */
  private readonly bareCalls = new Map<string, string>();
  /** Sources that came without a title, which the end of the text may still give. */
  private readonly untitled = new Set<string>();

  constructor(private readonly writer: AgentWriter) {}

  startStep(): void {
    if (this.inStep) this.discardAttempt();
    this.inStep = true;
    this.writer.nextStep();
  }

  startText(id: string, metadata?: ProviderMetadata): void {
    this.summaryId = isSummary(metadata) ? id : undefined;
    // OpenAI's text parts belong to messages. Those of other providers are pieces of one, such as a cited sentence.
    const itemId = field(metadata, 'itemId');
    if (itemId !== this.itemId && this.writer.reply.spoke) this.writer.reply.endMessages();
    this.itemId = itemId;
  }

  /** Says whether clients get the text. */
  say(id: string, delta: string): boolean {
    const shown = this.summaryId === undefined || id !== this.summaryId;
    if (shown) this.writer.reply.say(delta);
    return shown;
  }

  /** OpenAI's package gives a source once, and without a title if the search listed it before the text cited it. */
  endText(metadata?: ProviderMetadata): void {
    for (const { url, title } of (field(metadata, 'annotations') ?? []) as LoopSource[]) {
      const listed = url?.replace(/[?&]utm_source=openai$/, '');
      if (listed && this.untitled.delete(listed)) this.writer.reply.cite({ url: listed, title });
    }
  }

  call(call: LoopCall, args: unknown): void {
    const { toolCallId, toolName, providerExecuted } = call;
    if (!providerExecuted || JSON.stringify(args ?? {}) !== '{}')
      return this.writer.reply.endCall(toolCallId, toolName, args, call);
    this.writer.reply.startCall(toolCallId, toolName, call);
    this.bareCalls.set(toolCallId, toolName);
  }

  result(toolCallId: string, value: unknown, failed = false): void {
    const name = this.bareCalls.get(toolCallId);
    if (name !== undefined) {
      // OpenAI's searches have their arguments in the result, and its image tool has the image there.
      const { action, queries, result: image } = isRecord(value) ? value : ({} as Record<string, unknown>);
      this.endBareCall(toolCallId, name, action ?? { queries });
      if (typeof image === 'string') {
        this.file(image, imageType(image));
        value = '[image]';
      }
    }
    this.writer.result(toolCallId, value, failed ? 'failed' : 'done');
  }

  cite({ url, title, filename, providerMetadata }: LoopSource): void {
    const quote = field(providerMetadata, 'citedText') as string | undefined;
    if (url && !title) this.untitled.add(url);
    else this.writer.reply.cite({ url, title, filename, quote });
  }

  /** `value` is base64 or a URL. */
  file(value: string, mimeType: string): void {
    this.writer.reply.addFile(mediaPart(value, mimeType));
  }

  endStep({ rawReason, providerMetadata }: StepEnd): void {
    this.inStep = false;
    this.paused = isPausedTurn(rawReason);
    for (const [toolCallId, name] of this.bareCalls) this.endBareCall(toolCallId, name, {});
    for (const url of this.untitled) this.writer.reply.cite({ url });
    this.untitled.clear();
    const grounding = field(providerMetadata, 'groundingMetadata') as GeminiGrounding | undefined;
    if (grounding) new GeminiOutput(this.writer).search(this.writer.reply, grounding);
    this.writer.endModelCall();
    this.writer.finishStep();
  }

  /** Takes back the newest model call, which the framework has thrown away. */
  discardAttempt(): void {
    this.writer.discard(this.writer.reply);
    this.bareCalls.clear();
    this.untitled.clear();
  }

  private endBareCall(toolCallId: string, name: string, args: unknown): void {
    this.bareCalls.delete(toolCallId);
    this.writer.reply.endCall(toolCallId, name, args);
  }
}

/** The error for a model call that is not complete. `reason` is the AI SDK's word for its ending, `rawReason` the provider's. */
export function endingError(reason: string | undefined, rawReason: string | undefined): Error | undefined {
  if (reason === 'error') return new Error(`The model's reply ended with an error: ${rawReason ?? 'no reason given'}.`);
  // Behind these is a word that the SDK does not know or, with some providers, no ending at all.
  return replyError(finishReason(reason === 'other' || reason === 'unknown' ? rawReason : reason));
}

/** Claude's summary of a history that it has compacted arrives as text, but is no part of the answer. */
export function isSummary(metadata: unknown): boolean {
  return field(metadata as ProviderMetadata | undefined, 'type') === 'compaction';
}

/** The key of a provider's metadata depends on how the app has named that provider. */
function field(metadata: ProviderMetadata | undefined, name: string): unknown {
  return Object.values(metadata ?? {}).find((fields) => fields?.[name] !== undefined)?.[name];
}

function imageType(base64: string): string {
  if (base64.startsWith('/9j/')) return 'image/jpeg';
  return base64.startsWith('UklGR') ? 'image/webp' : 'image/png';
}
