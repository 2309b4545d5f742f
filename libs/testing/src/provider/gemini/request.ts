import type { ModelAttachment, ModelMessage, ModelPrompt } from '../model.js';
import { requirePattern } from '../strictness.js';
import { checkSchema } from './schema.js';

export interface Part {
  text?: string;
  thought?: boolean;
  thoughtSignature?: string;
  inlineData?: { mimeType: string; data: string };
  fileData?: { mimeType?: string; fileUri: string };
  functionCall?: { id?: string; name: string; args?: unknown };
  functionResponse?: { id?: string; name: string; response: unknown };
  executableCode?: { language: string; code: string };
  codeExecutionResult?: { outcome: string; output: string };
}

interface GeminiRequest {
  contents: { role?: string; parts?: Part[] }[];
  systemInstruction?: { parts: Part[] };
  tools?: {
    functionDeclarations?: {
      name: string;
      description?: string;
      parameters?: unknown;
      parametersJsonSchema?: unknown;
    }[];
  }[];
}

export const route = /\/models\/([^/:]+):(streamGenerateContent|generateContent)$/;

/** What Gemini takes in place of a signature, on a call that it did not make itself. */
const UNSIGNED = 'skip_thought_signature_validator';

const textOf = (parts: Part[]): string => parts.map((part) => (part.thought ? '' : (part.text ?? ''))).join('');

function attachmentOf({ inlineData, fileData }: Part): ModelAttachment[] {
  const url = inlineData ? `data:${inlineData.mimeType};base64,${inlineData.data}` : fileData?.fileUri;
  const type = (inlineData ?? fileData)?.mimeType?.split('/')[0];
  return url ? [{ kind: type === 'image' || type === 'audio' || type === 'video' ? type : 'document', url }] : [];
}

function toMessages(contents: GeminiRequest['contents']): ModelMessage[] {
  const messages: ModelMessage[] = [];
  // Ids are optional on this wire; without them, results answer calls in order.
  const unnamed: { id: string; name: string }[] = [];
  for (const [turn, { role, parts }] of contents.entries()) {
    if (!parts?.length) throw new Error(`contents[${turn}] must include at least one part.`);
    if (role === 'model') {
      const previous = messages.at(-1);
      const message: ModelMessage =
        previous?.role === 'assistant' && previous.calls.length === 0
          ? previous
          : { role: 'assistant', text: '', calls: [], signatures: [] };
      if (message !== previous) messages.push(message);
      message.text += textOf(parts);
      for (const [index, { functionCall: call, thoughtSignature: signature }] of parts.entries()) {
        if (signature && signature !== UNSIGNED && !message.signatures.includes(signature))
          message.signatures.push(signature);
        if (!call) continue;
        const id = call.id || `call_${turn}_${index}`;
        if (!call.id) unnamed.push({ id, name: call.name });
        message.calls.push({ id, name: call.name, arguments: JSON.stringify(call.args ?? {}) });
      }
      continue;
    }
    const results = parts.flatMap((part) => part.functionResponse ?? []);
    const previous = messages.at(-1);
    if (results.length > 0 && previous?.role === 'assistant' && previous.calls.length !== results.length) {
      throw new Error('The number of function responses must equal the number of calls in the turn before.');
    }
    for (const { id, name, response } of results) {
      const call = id ? { id, name } : unnamed.shift();
      if (call && call.name !== name) throw new Error(`The response of ${name} is in the place of ${call.name}'s.`);
      messages.push({ role: 'tool', callId: call?.id ?? '', text: JSON.stringify(response) });
    }
    if (results.length < parts.length) {
      messages.push({ role: 'user', text: textOf(parts), attachments: parts.flatMap(attachmentOf) });
    }
  }
  return messages;
}

export function parseGeminiRequest(body: unknown, url: URL): ModelPrompt {
  const { contents, systemInstruction, tools = [] } = body as GeminiRequest;
  const [, model, method] = route.exec(url.pathname)!;
  return {
    model,
    stream: method === 'streamGenerateContent',
    instructions: textOf(systemInstruction?.parts ?? []),
    messages: toMessages(contents),
    tools: tools
      .flatMap((tool) => tool.functionDeclarations ?? [])
      .map(({ name, description, ...tool }) => ({
        name,
        description,
        parameters: tool.parametersJsonSchema ?? tool.parameters,
      })),
  };
}

const NAME = /^[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}$/;

const isEmpty = ({ text, thought: _thought, ...rest }: Part): boolean => !text && Object.keys(rest).length === 0;

export function checkGeminiRequest(body: unknown): void {
  const { contents, tools = [] } = body as GeminiRequest;
  for (const [turn, { parts = [] }] of contents.entries()) {
    if (parts.every(isEmpty)) throw new Error(`contents[${turn}] has only empty text.`);
    if (turn === 0 && parts.some((part) => part.functionCall)) {
      throw new Error('A function call turn must come after a user turn or a function response turn.');
    }
  }
  for (const { name, parameters } of tools.flatMap((tool) => tool.functionDeclarations ?? [])) {
    requirePattern('tool name', name, NAME);
    if (parameters) checkSchema(parameters, `${name}.parameters`);
  }
}
