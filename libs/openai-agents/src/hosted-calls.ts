import { randomUUID } from 'node:crypto';
import type { AgentWriter } from '../../adapter/src/index.js';
import type { OutputItem } from './wire.js';

interface HostedCall {
  name: string;
  args: unknown;
  result?: unknown;
}

/** Shows the calls that the provider runs itself in one response, each as soon as it is done. */
export class HostedCalls {
  shown = false;
  /** Calls whose result is an item of its own. Only that item shows that the provider ran them. */
  private readonly begun = new Map<string | undefined, OutputItem>();

  constructor(private readonly writer: AgentWriter) {}

  read(item: OutputItem): void {
    if (item.type === 'shell_call' || item.type === 'tool_search_call') return void this.begun.set(item.call_id, item);
    const call = this.callIn(item);
    if (!call) return;
    const { writer } = this;
    const id = item.call_id || item.id || randomUUID();
    const failed = Boolean(item.error) || item.status === 'failed';
    writer.reply.endCall(id, call.name, call.args, { providerExecuted: true });
    writer.result(id, item.error || (call.result ?? item.status ?? ''), failed ? 'failed' : 'done');
    if (item.type === 'image_generation_call' && item.result) {
      const mimeType = `image/${item.output_format ?? 'png'}`;
      writer.reply.addFile({ type: 'image', source: { type: 'data', mimeType, value: item.result } });
    }
    // What the model says next comes after the result.
    writer.newReply();
    this.shown = true;
  }

  private callIn(item: OutputItem): HostedCall | undefined {
    switch (item.type) {
      case 'web_search_call': {
        const { sources, ...action } = item.action ?? {};
        return { name: 'web_search', args: item.arguments ?? action, result: sources };
      }
      case 'file_search_call':
        return { name: 'file_search', args: { queries: item.queries }, result: item.results };
      case 'code_interpreter_call':
        return { name: 'code_interpreter', args: { code: item.code }, result: item.outputs };
      case 'image_generation_call':
        return { name: 'image_generation', args: { prompt: item.revised_prompt } };
      case 'shell_call_output':
        return { name: 'shell', args: this.begun.get(item.call_id)?.action, result: item.output };
      case 'tool_search_output':
        return { name: 'tool_search', args: this.begun.get(item.call_id)?.arguments, result: item.tools };
      case 'mcp_call':
      case 'hosted_tool_call':
        return { name: item.name ?? item.type, args: item.arguments, result: item.output };
      default:
        return undefined;
    }
  }
}
