import type { ModelAttachment, ModelMessage, ModelPrompt, PlannedReply, WireFormat } from './model.js';

interface Part {
  text?: string;
  thought?: boolean;
  thoughtSignature?: string;
  inlineData?: { mimeType: string; data: string };
  fileData?: { mimeType?: string; fileUri: string };
  functionCall?: { id?: string; name: string; args?: unknown };
  functionResponse?: { id?: string; name: string; response: unknown };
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

const route = /\/models\/([^/:]+):(streamGenerateContent|generateContent)$/;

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
  const unnamed: string[] = [];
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
        const id = call.id ?? `call_${turn}_${index}`;
        if (!call.id) unnamed.push(id);
        message.calls.push({ id, name: call.name, arguments: JSON.stringify(call.args ?? {}) });
      }
      continue;
    }
    const results = parts.flatMap((part) => part.functionResponse ?? []);
    const previous = messages.at(-1);
    if (results.length > 0 && previous?.role === 'assistant' && previous.calls.length !== results.length) {
      throw new Error('The number of function responses must equal the number of calls in the turn before.');
    }
    for (const { id = unnamed.shift() ?? '', response } of results) {
      messages.push({ role: 'tool', callId: id, text: JSON.stringify(response) });
    }
    if (results.length < parts.length) {
      messages.push({ role: 'user', text: textOf(parts), attachments: parts.flatMap(attachmentOf) });
    }
  }
  return messages;
}

/** The parts of each frame. The signature is on the first call, or else on the first text. */
function framesOf({ reasoning, text, calls }: PlannedReply): Part[][] {
  const texts = text.map((delta): Part[] => [{ text: delta }]);
  const called = calls.flatMap(({ id, name, arguments: json }): Part[] => {
    const args = argsOf(json);
    return args ? [{ functionCall: { id, name, args } }] : [];
  });
  const signed = called.at(0) ?? texts.at(0)?.[0];
  if (signed) signed.thoughtSignature = reasoning?.signature;
  const thoughts = (reasoning?.deltas ?? []).map((delta): Part[] => [{ text: delta, thought: true }]);
  return [...thoughts, ...texts, ...(called.length > 0 ? [called] : [])];
}

function argsOf(json: string): unknown {
  try {
    return JSON.parse(json || '{}');
  } catch {
    return undefined;
  }
}

function response({ id, model, usage, calls }: PlannedReply, parts: Part[], last: boolean): object {
  // Arguments are parsed on the server, which reports those that it cannot parse.
  const finishReason = calls.every((call) => argsOf(call.arguments)) ? 'STOP' : 'MALFORMED_FUNCTION_CALL';
  const output = last ? usage.output : 0;
  return {
    responseId: id,
    modelVersion: model,
    candidates: [{ index: 0, content: { role: 'model', parts }, ...(last && { finishReason }) }],
    // Every frame repeats the counts so far.
    usageMetadata: {
      promptTokenCount: usage.input,
      totalTokenCount: usage.input + output,
      ...(usage.cached > 0 && { cachedContentTokenCount: usage.cached }),
      ...(last && { candidatesTokenCount: output - usage.reasoning }),
      ...(last && usage.reasoning > 0 && { thoughtsTokenCount: usage.reasoning }),
    },
  };
}

const frame = (body: object): string => `data: ${JSON.stringify(body)}\r\n\r\n`;

/** Google's Gemini API. The client's base URL is the provider's `origin`. */
export const gemini: WireFormat = {
  name: 'gemini',
  signatures: true,
  matches: (url) => route.test(url.pathname),

  parse(body, url): ModelPrompt {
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
  },

  content: (reply) => framesOf(reply).map((parts) => frame(response(reply, parts, false))),
  ending: (reply) => [frame(response(reply, [{ text: '' }], true))],
  whole: (reply) => response(reply, framesOf(reply).flat(), true),
};
