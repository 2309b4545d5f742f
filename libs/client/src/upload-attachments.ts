import type { Message } from '@ag-ui/client';
import type { Upload } from '../../../src/protocol/views.js';

/** In characters of base64. A smaller attachment is not worth a request of its own. */
const INLINE_LENGTH = 2 ** 20;

type Part = Extract<Message['content'], unknown[]>[number];

function partsOf({ content }: Message): Part[] {
  return Array.isArray(content) ? content : [];
}

function isLarge(part: Part): boolean {
  return 'source' in part && part.source.type === 'data' && part.source.value.length > INLINE_LENGTH;
}

/** The messages with uploads in place of their large inline attachments. Undefined if they have none. */
export function uploadAttachments(
  messages: Message[],
  upload: (file: Blob) => Promise<Upload>,
): Promise<Message[]> | undefined {
  const hasLarge = (message: Message): boolean => partsOf(message).some(isLarge);
  if (!messages.some(hasLarge)) return undefined;
  const uploaded = async (part: Part): Promise<Part> => {
    if (!('source' in part) || !isLarge(part)) return part;
    const file = fileOf(part.source.value, part.source.mimeType);
    return file ? { ...part, source: (await upload(file)).source } : part;
  };
  return Promise.all(
    messages.map(async (message) =>
      hasLarge(message)
        ? ({ ...message, content: await Promise.all(partsOf(message).map(uploaded)) } as Message)
        : message,
    ),
  );
}

/** Undefined unless the data is plain base64. The server knows the other forms, and says what is wrong with the rest. */
function fileOf(base64: string, type: string | undefined): Blob | undefined {
  try {
    const text = atob(base64);
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    return new Blob([bytes], { type });
  } catch {
    return undefined;
  }
}
