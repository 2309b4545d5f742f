import { randomUUID } from 'node:crypto';
import type { BaseMessage } from '@langchain/core/messages';
import {
  GeminiOutput,
  mediaPart,
  responsesCall,
  type AgentWriter,
  type GeminiGrounding,
  type GeminiPart,
  type ReplyWriter,
} from '../../../adapter/src/index.js';
import { blocksOf, outputOf, type Block } from './blocks.js';

type Annotation = Partial<Record<'url' | 'title' | 'document_title' | 'filename' | 'cited_text', string | null>>;

const LOST_RESULT = 'The provider ran this tool, and its result is not available.';

/** Writes what a reply holds beside text and calls: the tools that its provider ran, its citations and its files. */
export class HostedOutput {
  /** Gemini's, which is complete only when the reply is. */
  grounding?: GeminiGrounding;
  private readonly gemini: GeminiOutput;
  /** The calls without a result, and the ids under which OpenAI lists their output. */
  private readonly open = new Map<string, { name: string; index?: number; callId?: unknown }>();

  constructor(
    private readonly reply: ReplyWriter,
    private readonly writer: AgentWriter,
  ) {
    this.gemini = new GeminiOutput(writer);
  }

  read(message: BaseMessage): void {
    for (const item of (message.additional_kwargs.tool_outputs as Block[] | undefined) ?? []) this.openAiItem(item);
    for (const block of blocksOf(message)) this.block(block);
  }

  /** Claude's calls stay open while it has `paused`: their results come with the next part of the reply. */
  end(whole: BaseMessage | undefined, paused: boolean): void {
    const output = whole ? outputOf(whole) : [];
    for (const { content } of output) for (const part of (content as Block[] | null) ?? []) this.cite(part);
    const status = whole ? 'done' : 'unknown';
    for (const [id, { callId }] of paused ? [] : this.open) {
      const item = output.find(({ type, call_id: of }) => type.endsWith('_output') && of === callId);
      this.finish(id, (item && responsesCall(item)?.result) ?? LOST_RESULT, status);
    }
    if (this.gemini.codeCallId) this.writer.result(this.gemini.codeCallId, LOST_RESULT, status);
    this.gemini.ground(this.reply, this.grounding);
  }

  private block(block: Block): void {
    const { type, id, index, input, data, mimeType } = block;
    if (type === 'text') this.cite(block);
    else if (type === 'server_tool_use' || type === 'mcp_tool_use')
      this.start(id ?? randomUUID(), block.name ?? type, input, { index });
    else if (type === 'input_json_delta') {
      for (const [callId, call] of this.open)
        if (call.index === index) this.reply.addArguments(callId, input as string);
    } else if (type.endsWith('_tool_result')) this.claudeResult(block);
    else if (type !== 'image') this.gemini.part(this.reply, block as GeminiPart);
    else if (typeof data === 'string' && mimeType && !block.thought)
      this.reply.addFile(mediaPart(data, mimeType as string));
  }

  private claudeResult({ tool_use_id: id, content, is_error: isError }: Block): void {
    const failed = isError === true || String((content as Block | undefined)?.type).endsWith('_error');
    // Only Claude can read the encrypted pages, which are most of a search's result.
    const shown = Array.isArray(content)
      ? (content as Block[]).map(({ encrypted_content: _page, ...rest }) => rest)
      : content;
    this.finish(id as string, shown, failed ? 'failed' : 'done');
  }

  private openAiItem(item: Block): void {
    const { id = randomUUID(), execution, call_id: callId } = item;
    const call = item.type.endsWith('_call') && execution !== 'client' && responsesCall(item);
    if (!call) return;
    this.start(id, call.name, call.args, { callId });
    if (!call.awaitsOutput) this.finish(id, call.result, call.status);
  }

  private cite({ annotations, citations }: Block): void {
    for (const each of ((annotations ?? citations) as Annotation[] | null | undefined) ?? []) {
      this.reply.cite({ ...each, title: each.title ?? each.document_title, quote: each.cited_text });
    }
  }

  private start(id: string, name: string, args: unknown, place?: { index?: number; callId?: unknown }): void {
    this.reply.endMessages();
    this.reply.startCall(id, name, { providerExecuted: true });
    if (args) this.reply.addArguments(id, typeof args === 'string' ? args : JSON.stringify(args));
    this.open.set(id, { name, ...place });
  }

  private finish(id: string, result: unknown, status: 'done' | 'failed' | 'unknown'): void {
    const call = this.open.get(id);
    if (!call) return;
    this.open.delete(id);
    this.reply.endCall(id, call.name, {});
    this.writer.result(id, result, status);
  }
}
