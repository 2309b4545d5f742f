import type { AIMessage, AIMessageChunk, BaseMessage, ToolCallChunk } from '@langchain/core/messages';
import type { AgentWriter, ReplyWriter } from '../../../adapter/src/index.js';
import { startsMessage } from '../internals.js';
import { textOf } from './blocks.js';
import { HostedOutput } from './hosted-output.js';

/** Reads one model reply, as chunks or whole. */
export class ReplyReader {
  readonly hosted: HostedOutput;
  /** The text of the message that the graph has. */
  text = '';
  private streamed = false;
  /** Only a call's first chunk has its id; the others have its index. */
  private readonly idOfIndex = new Map<number | undefined, string>();
  private readonly names = new Map<string, string>();

  constructor(
    readonly reply: ReplyWriter,
    writer: AgentWriter,
  ) {
    this.hosted = new HostedOutput(reply, writer);
  }

  chunk(chunk: AIMessageChunk): void {
    this.streamed = true;
    if (this.reply.spoke && startsMessage(chunk)) this.reply.endMessages();
    this.content(chunk);
    for (const call of chunk.tool_call_chunks ?? []) this.call(call);
  }

  /** `whole` is the whole message; what its chunks did not carry is written now. */
  end(whole?: AIMessage, paused = false): void {
    if (whole && !this.streamed) this.content(whole);
    else if (whole && !this.reply.spoke) this.reply.say(textOf(whole));
    this.streamed = false;
    this.text += whole ? textOf(whole) : '';
    this.hosted.end(whole, paused);
    this.endCalls(whole);
  }

  /** The graph keeps `message` in place of the reply. */
  replace(message: AIMessage): void {
    const text = textOf(message);
    if (text !== this.text) this.reply.replaceText((this.text = text));
  }

  /** Ends the streamed calls, and sends those of `whole` that were not streamed. */
  endCalls(whole?: AIMessage): void {
    this.reply.endMessages();
    for (const { id, name, args } of whole?.tool_calls ?? []) if (id) this.reply.endCall(id, name, args);
    for (const [id, name] of this.names) this.reply.endCall(id, name, '');
    this.names.clear();
  }

  private content(message: BaseMessage): void {
    const { reasoning_content: reasoning, refusal } = message.additional_kwargs;
    if (typeof message.content === 'string') {
      // Servers that speak OpenAI's chat format put reasoning beside the content.
      if (typeof reasoning === 'string') this.reply.reason(reasoning);
      this.reply.say(message.content);
    } else {
      this.hosted.read(message);
      // OpenAI's last chunk has no content, but its blocks repeat the whole reasoning from its metadata.
      for (const block of message.content.length > 0 ? message.contentBlocks : []) {
        if (block.type === 'text') this.reply.say(block.text);
        else if (block.type === 'reasoning') this.reply.reason(block.reasoning);
      }
    }
    if (typeof refusal === 'string') this.reply.say(refusal);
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
