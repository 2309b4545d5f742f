import { randomUUID } from 'node:crypto';
import type { BaseMessage } from '@langchain/core/messages';
import { mediaPart, parseArguments, type AgentWriter, type ReplyWriter } from '../../../adapter/src/index.js';
import { blocksOf, outputOf, type Block } from './blocks.js';

export interface Grounding {
  webSearchQueries?: string[];
  groundingChunks?: Record<string, { uri?: string; title?: string }>[];
}

type Annotation = Partial<Record<'url' | 'title' | 'document_title' | 'filename' | 'cited_text', string | null>>;

const HOSTED = { providerExecuted: true };
const LOST_RESULT = 'The provider ran this tool, and its result is not available.';

/** Writes what a reply holds beside text and calls: the tools that its provider ran, its citations and its files. */
export class HostedOutput {
  /** Gemini's, which is complete only when the reply is. */
  grounding?: Grounding;
  /** The calls without a result, and the ids under which OpenAI lists their output. */
  private readonly open = new Map<string, { name: string; index?: number; callId?: unknown }>();

  constructor(
    private readonly reply: ReplyWriter,
    private readonly writer: AgentWriter,
  ) {}

  read(message: BaseMessage): void {
    for (const item of (message.additional_kwargs.tool_outputs as Block[] | undefined) ?? []) this.openAiItem(item);
    for (const block of blocksOf(message)) this.block(block);
  }

  /** Claude's calls stay open while it has `paused`: their results come with the next part of the reply. */
  end(whole: BaseMessage | undefined, paused: boolean): void {
    const output = whole ? outputOf(whole) : [];
    for (const { content } of output) for (const part of (content as Block[] | null) ?? []) this.cite(part);
    for (const [id, { callId }] of paused ? [] : this.open) {
      const item = output.find(({ type, call_id: of }) => type.endsWith('_output') && of === callId);
      this.finish(id, item?.output ?? item?.tools ?? LOST_RESULT, whole ? 'done' : 'unknown');
    }
    const { webSearchQueries: queries = [], groundingChunks = [] } = this.grounding ?? {};
    const sources = groundingChunks.flatMap(Object.values<{ uri?: string; title?: string }>);
    if (queries.length > 0) this.finish(this.start(randomUUID(), 'google_search', { queries }), sources);
    for (const { uri: url, title } of sources) this.reply.cite({ url, title });
  }

  private block(block: Block): void {
    const { type, id = randomUUID(), index, input } = block;
    if (type === 'text') this.cite(block);
    else if (type === 'server_tool_use' || type === 'mcp_tool_use')
      this.start(id, block.name ?? type, input, { index });
    else if (type === 'input_json_delta') {
      for (const [callId, call] of this.open)
        if (call.index === index) this.reply.addArguments(callId, input as string);
    } else if (type.endsWith('_tool_result')) this.claudeResult(block);
    else if (type === 'executableCode') this.start(id, 'code_execution', block.executableCode);
    else if (type === 'codeExecutionResult') {
      const { outcome, output = '' } = block.codeExecutionResult as { outcome?: string; output?: string };
      for (const callId of this.open.keys()) this.finish(callId, output, outcome === 'OUTCOME_OK' ? 'done' : 'failed');
    } else if (type === 'inlineData' || type === 'image') {
      const { data, mimeType } = (block.inlineData ?? block) as { data?: unknown; mimeType?: string };
      if (typeof data !== 'string' || !mimeType || block.thought) return;
      this.reply.addFile(mediaPart({ type: 'data', value: data, mimeType }));
    }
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
    const { type, id = randomUUID(), action, queries, code, revised_prompt: prompt, error, status } = item;
    const byClient = /^(computer|custom_tool|local_shell)_call$/.test(type) || item.execution === 'client';
    if (!type.endsWith('_call') || byClient) return;
    const { sources, ...asked } = (action ?? { queries, code, prompt }) as Record<string, unknown>;
    const given = typeof item.arguments === 'string' ? parseArguments(item.arguments) : item.arguments;
    this.start(id, item.name ?? type.slice(0, -'_call'.length), given ?? asked, { callId: item.call_id });
    if (type === 'shell_call' || type === 'tool_search_call') return;
    const result = error ?? item.output ?? item.outputs ?? item.results ?? sources ?? status ?? '';
    this.finish(id, result, error || status === 'failed' ? 'failed' : 'done');
  }

  private cite({ annotations, citations }: Block): void {
    for (const each of ((annotations ?? citations) as Annotation[] | null | undefined) ?? []) {
      const title = each.title ?? each.document_title ?? each.filename ?? undefined;
      const citation = { url: each.url ?? undefined, title, quote: each.cited_text ?? undefined };
      if (citation.url ?? title ?? citation.quote) this.reply.cite(citation);
    }
  }

  private start(id: string, name: string, args: unknown, place?: { index?: number; callId?: unknown }): string {
    this.reply.endMessages();
    this.reply.startCall(id, name, HOSTED);
    if (args) this.reply.addArguments(id, typeof args === 'string' ? args : JSON.stringify(args));
    this.open.set(id, { name, ...place });
    return id;
  }

  private finish(id: string, result: unknown, status: 'done' | 'failed' | 'unknown' = 'done'): void {
    const call = this.open.get(id);
    if (!call) return;
    this.open.delete(id);
    this.reply.endCall(id, call.name, {}, HOSTED);
    this.writer.result(id, result, status);
    // The graph's state never gets a message for it.
    this.writer.calls.delete(id);
  }
}
