import { randomUUID } from 'node:crypto';
import type { AgentWriter } from './agent-writer.js';
import { mediaPart } from './media-part.js';
import type { Citation, ReplyWriter } from './reply-writer.js';

/** What Gemini takes in place of a signature, on a call that it did not make itself. */
export const GEMINI_UNSIGNED = 'skip_thought_signature_validator';

type Source = { uri?: string; title?: string | null; text?: string | null } | null;

export interface GeminiGrounding {
  webSearchQueries?: string[] | null;
  groundingChunks?: { web?: Source; maps?: Source; retrievedContext?: Source }[] | null;
  searchEntryPoint?: { renderedContent?: string } | null;
}

export interface GeminiPart {
  thought?: boolean;
  executableCode?: object;
  codeExecutionResult?: { outcome?: string; output?: string };
  inlineData?: { data?: string; mimeType?: string };
  fileData?: { fileUri?: string; mimeType?: string };
}

/** Writes what one call of Gemini sends beside text and calls: the code that it ran, its files and its search. */
export class GeminiOutput {
  /** The newest run of code. Gemini gives it no id, and sends its result as the next part. */
  codeCallId?: string;
  private searched?: string;

  constructor(private readonly writer: AgentWriter) {}

  part(reply: ReplyWriter, part: GeminiPart): void {
    const { executableCode: code, codeExecutionResult: ran, inlineData, fileData } = part;
    if (code) reply.endCall((this.codeCallId = randomUUID()), 'code_execution', code, { providerExecuted: true });
    if (ran && this.codeCallId) {
      this.writer.result(this.codeCallId, ran.output ?? '', ran.outcome === 'OUTCOME_OK' ? 'done' : 'failed');
    }
    const value = inlineData?.data ?? fileData?.fileUri;
    // An image model shows its drafts as thoughts.
    if (!value || part.thought) return;
    reply.addFile(mediaPart(value, (inlineData ?? fileData)?.mimeType));
  }

  /** Gemini makes no call for its search, and only lists the queries when its answer is complete. */
  search(reply: ReplyWriter, grounding?: GeminiGrounding | null): void {
    const queries = grounding?.webSearchQueries;
    if (!queries?.length || this.searched === queries.join()) return;
    this.searched = queries.join();
    const id = randomUUID();
    const searchEntryPoint = grounding?.searchEntryPoint?.renderedContent;
    reply.endCall(id, 'google_search', { queries }, { providerExecuted: true });
    this.writer.result(id, { sources: sourcesOf(grounding), searchEntryPoint });
  }

  /** The search and its sources, for a framework that does not report the sources itself. */
  ground(reply: ReplyWriter, grounding?: GeminiGrounding | null): void {
    this.search(reply, grounding);
    for (const source of sourcesOf(grounding)) reply.cite(source);
  }
}

function sourcesOf(grounding?: GeminiGrounding | null): Citation[] {
  return (grounding?.groundingChunks ?? []).flatMap(({ web, maps, retrievedContext }) => {
    const source = web ?? maps ?? retrievedContext;
    return source ? { url: source.uri, title: source.title ?? undefined, quote: source.text ?? undefined } : [];
  });
}
