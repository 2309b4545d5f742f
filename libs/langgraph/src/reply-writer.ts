import type { AIMessage, AIMessageChunk, BaseMessage, ToolCallChunk } from '@langchain/core/messages';
import { ModelStep, type Emit } from '../../../src/index.js';
import type { CallLedger, OpenCall } from './call-ledger.js';

/** Turns one model reply into events, as chunks or whole. */
export class ReplyWriter {
  private readonly step: ModelStep;
  /** Only a call's first chunk has its id; the others have its index. */
  private readonly idOfIndex = new Map<number | undefined, string>();
  private readonly made = new Map<string, OpenCall>();

  constructor(
    emit: Emit,
    private readonly calls: CallLedger,
    private readonly origin: Pick<OpenCall, 'subagentRunId' | 'nodeRunId'>,
  ) {
    this.step = new ModelStep(emit, origin);
  }

  chunk(chunk: AIMessageChunk): void {
    this.content(chunk);
    for (const call of chunk.tool_call_chunks ?? []) this.call(call);
  }

  /** `reply` is the whole message; what its chunks did not carry is written now. */
  end(reply?: AIMessage): void {
    if (reply && !this.step.spoke && !this.step.reasoned) this.content(reply);
    for (const { id, name, args } of reply?.tool_calls ?? []) {
      if (id && !this.made.has(id)) this.call({ id, name, args: JSON.stringify(args) });
    }
    this.step.endMessages();
    for (const [id, { name }] of this.made) this.step.endCall(id, name, '');
  }

  private content(message: BaseMessage): void {
    if (typeof message.content === 'string') {
      // Servers that speak OpenAI's chat format put reasoning beside the content.
      const reasoning = message.additional_kwargs.reasoning_content;
      if (typeof reasoning === 'string') this.step.reason(reasoning);
      return this.step.say(message.content);
    }
    // OpenAI's last chunk has no content, but its blocks repeat the whole reasoning from its metadata.
    for (const block of message.content.length > 0 ? message.contentBlocks : []) {
      if (block.type === 'text') this.step.say(block.text);
      else if (block.type === 'reasoning') this.step.reason(block.reasoning);
    }
  }

  private call({ id, index, name, args = '' }: ToolCallChunk): void {
    if (id && name && !this.made.has(id)) {
      const call = { name, argsText: '', subagentRunId: this.origin.subagentRunId, nodeRunId: this.origin.nodeRunId };
      this.made.set(id, call);
      this.calls.open.set(id, call);
      this.idOfIndex.set(index, id);
      this.step.startCall(id, name);
    }
    const toolCallId = id || this.idOfIndex.get(index) || '';
    const call = this.made.get(toolCallId);
    if (!call || !args) return;
    call.argsText += args;
    this.step.addArguments(toolCallId, args);
  }
}
