import type { AIMessage, AIMessageChunk, BaseMessage, ToolCallChunk } from '@langchain/core/messages';
import type { ReplyWriter } from '../../adapter/src/index.js';

/** Reads one model reply, as chunks or whole. */
export class ReplyReader {
  /** Only a call's first chunk has its id; the others have its index. */
  private readonly idOfIndex = new Map<number | undefined, string>();
  private readonly names = new Map<string, string>();

  constructor(readonly reply: ReplyWriter) {}

  chunk(chunk: AIMessageChunk): void {
    this.content(chunk);
    for (const call of chunk.tool_call_chunks ?? []) this.call(call);
  }

  /** `whole` is the whole message; what its chunks did not carry is written now. */
  end(whole?: AIMessage): void {
    if (whole && !this.reply.spoke && !this.reply.reasoned) this.content(whole);
    for (const { id, name, args } of whole?.tool_calls ?? []) {
      if (id && !this.names.has(id)) this.call({ id, name, args: JSON.stringify(args) });
    }
    this.reply.endMessages();
    for (const [id, name] of this.names) this.reply.endCall(id, name, '');
  }

  private content(message: BaseMessage): void {
    if (typeof message.content === 'string') {
      // Servers that speak OpenAI's chat format put reasoning beside the content.
      const reasoning = message.additional_kwargs.reasoning_content;
      if (typeof reasoning === 'string') this.reply.reason(reasoning);
      return this.reply.say(message.content);
    }
    // OpenAI's last chunk has no content, but its blocks repeat the whole reasoning from its metadata.
    for (const block of message.content.length > 0 ? message.contentBlocks : []) {
      if (block.type === 'text') this.reply.say(block.text);
      else if (block.type === 'reasoning') this.reply.reason(block.reasoning);
    }
  }

  private call({ id, index, name, args = '' }: ToolCallChunk): void {
    if (id && name && !this.names.has(id)) {
      this.names.set(id, name);
      this.idOfIndex.set(index, id);
      this.reply.startCall(id, name);
    }
    this.reply.addArguments(id || this.idOfIndex.get(index) || '', args);
  }
}
