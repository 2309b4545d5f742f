import { randomUUID } from 'node:crypto';
import { mediaPart, responsesCall, type AgentWriter } from '../../adapter/src/index.js';
import type { OutputItem } from './wire.js';

/** Shows the calls that the provider runs itself in one response, each as soon as it is done. */
export class HostedCalls {
  shown = false;
  /** Calls whose result is an item of its own. Only that item shows that the provider ran them. */
  private readonly begun = new Map<string | undefined, OutputItem>();

  constructor(private readonly writer: AgentWriter) {}

  read(item: OutputItem): void {
    const call = responsesCall(item.type.endsWith('_output') ? { ...this.begun.get(item.call_id), ...item } : item);
    if (!call) return;
    if (call.awaitsOutput) return void this.begun.set(item.call_id, item);
    const { writer } = this;
    const id = item.call_id || item.id || randomUUID();
    writer.reply.endCall(id, call.name, call.args, { providerExecuted: true });
    writer.result(id, call.result, call.status);
    if (item.type === 'image_generation_call' && item.result) {
      writer.reply.addFile(mediaPart(item.result, `image/${item.output_format ?? 'png'}`));
    }
    // What the model says next comes after the result.
    writer.newReply();
    this.shown = true;
  }
}
