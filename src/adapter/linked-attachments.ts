import type { FileSource, UrlSource } from '@ag-ui/core';
import type { LoopMessage, LoopPart } from './loop-messages.js';

type Link = (UrlSource | FileSource) & { mediaType: string };
type SupportedUrls = Record<string, RegExp[]>;

/** A language model of the AI SDK's provider packages. */
export interface LoopModel {
  specificationVersion: string;
  provider: string;
  supportedUrls: SupportedUrls | PromiseLike<SupportedUrls>;
  doStream(call: { prompt: LoopMessage[] }): unknown;
}

/**
 * The AI SDK and Mastra download any URL that a model cannot fetch for itself, and Mastra's subagents do it too.
 * So a framework only ever sees a line of text, and the link takes its place in the call to a model that accepts it.
 */
export class LinkedAttachments {
  private readonly links = new Map<string, Link>();

  /** Returns the text that stands for the attachment. */
  note(kind: string, source: UrlSource | FileSource): string {
    const text = `[Attached ${kind}, not opened: ${source.value}]`;
    const mediaType = source.mimeType ?? (kind === 'document' ? 'application/pdf' : `${kind}/*`);
    this.links.set(text, { ...source, mediaType });
    return text;
  }

  /** The prompt with the links that this model accepts in place of their notes. */
  async restore(prompt: LoopMessage[], model: LoopModel): Promise<LoopMessage[]> {
    if (this.links.size === 0) return prompt;
    const supported = await model.supportedUrls;
    const restorePart = (part: LoopPart): LoopPart => {
      const link = part.type === 'text' ? this.links.get(part.text as string) : undefined;
      const data = link && fileData(link, model, supported);
      return data ? { type: 'file', mediaType: link.mediaType, data } : part;
    };
    return prompt.map((message) =>
      message.role === 'user' && Array.isArray(message.content)
        ? { ...message, content: message.content.map(restorePart) }
        : message,
    );
  }
}

function fileData(link: Link, model: LoopModel, supported: SupportedUrls): object | undefined {
  const tagged = model.specificationVersion === 'v4';
  if (link.type === 'file') {
    const [provider] = model.provider.split('.');
    const known = tagged && (link.provider ?? provider) === provider;
    return known ? { type: 'reference', reference: { [provider]: link.value } } : undefined;
  }
  const url = new URL(link.value);
  const accepted = Object.entries(supported).some(
    ([type, patterns]) => covers(type, link.mediaType) && patterns.some((pattern) => url.href.search(pattern) >= 0),
  );
  if (accepted) return tagged ? { type: 'url', url } : url;
}

function covers(range: string, mediaType: string): boolean {
  const [wanted, actual] = [range.toLowerCase(), mediaType.toLowerCase()];
  return wanted.includes('*') ? actual.startsWith(wanted.slice(0, wanted.indexOf('*'))) : actual === wanted;
}
