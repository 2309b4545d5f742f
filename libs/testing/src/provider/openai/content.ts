import type { ModelAttachment } from '../model.js';

interface FileFields {
  file_data?: string;
  file_url?: string;
  file_id?: string;
  filename?: string;
}

interface Part extends FileFields {
  type: string;
  text?: string;
  refusal?: string;
  image_url?: string | { url: string };
  file?: FileFields;
  input_audio?: { data: string; format: string };
}

/** Message content in either of OpenAI's formats. */
export type OpenAiContent = string | Part[] | null | undefined;

export function textOf(content: OpenAiContent): string {
  return typeof content === 'string'
    ? content
    : (content ?? []).map((part) => part.text ?? part.refusal ?? '').join('');
}

export function attachmentsOf(content: OpenAiContent): ModelAttachment[] {
  return Array.isArray(content) ? content.filter((part) => part.text === undefined).map(attachmentOf) : [];
}

function attachmentOf(part: Part): ModelAttachment {
  const { image_url: image, input_audio: audio } = part;
  if (image) return { kind: 'image', url: typeof image === 'string' ? image : image.url };
  if (audio) return { kind: 'audio', url: `data:audio/${audio.format};base64,${audio.data}` };
  const file = part.file ?? part;
  const url = file.file_data ?? file.file_url ?? file.file_id;
  if (!url) throw new Error(`A content part of type ${part.type} has no content.`);
  if (file.file_data && !file.filename) throw new Error('An inline file needs a filename.');
  return { kind: part.type === 'input_image' ? 'image' : 'document', url };
}
