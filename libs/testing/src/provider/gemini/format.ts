import type { ModelFinish, PlannedReply, WireFormat } from '../model.js';
import { parseArguments } from '../plan.js';
import { geminiErrors } from './errors.js';
import { checkGeminiRequest, parseGeminiRequest, route, type Part } from './request.js';

const FINISH_REASONS: Partial<Record<ModelFinish, string>> = {
  length: 'MAX_TOKENS',
  content_filter: 'SAFETY',
  refusal: 'PROHIBITED_CONTENT',
  malformed_call: 'MALFORMED_FUNCTION_CALL',
};

const argsOf = (json: string): unknown => parseArguments(json || '{}');

/** The parts of each frame. The signature is on the first call, or else on the first text. */
function framesOf({ reasoning, hosted, image, text, calls }: PlannedReply): Part[][] {
  const thoughts = (reasoning?.deltas ?? []).map((delta): Part => ({ text: delta, thought: true }));
  const code = hosted
    .filter(({ kind }) => kind === 'code')
    .flatMap(({ input, output }): Part[] => [
      { executableCode: { language: 'PYTHON', code: input } },
      { codeExecutionResult: { outcome: 'OUTCOME_OK', output } },
    ]);
  const images: Part[] = image ? [{ inlineData: { mimeType: 'image/png', data: image } }] : [];
  const texts = text.map((delta): Part => ({ text: delta }));
  const called = calls.flatMap(({ id, name, arguments: json }): Part[] => {
    const args = argsOf(json);
    return args ? [{ functionCall: { id: id || undefined, name, args } }] : [];
  });
  const signed = called.at(0) ?? texts.at(0);
  if (signed) signed.thoughtSignature = reasoning?.signature;
  return [...[...thoughts, ...code, ...images, ...texts].map((part) => [part]), ...(called.length > 0 ? [called] : [])];
}

/** A search is not a part: it shows only here, on the last frame. */
function groundingOf({ hosted, citations, text }: PlannedReply): object | undefined {
  const queries = hosted.filter(({ kind }) => kind === 'search').map(({ input }) => input);
  if (queries.length + citations.length === 0) return undefined;
  const segment = { startIndex: 0, endIndex: Buffer.byteLength(text.join('')), text: text.join('') };
  return {
    webSearchQueries: queries,
    groundingChunks: citations.map(({ url, title }) => ({ web: { uri: url, title } })),
    groundingSupports: citations.map((_, index) => ({ segment, groundingChunkIndices: [index] })),
  };
}

function finishReasonOf({ finish, calls }: PlannedReply): string | undefined {
  if (finish) return FINISH_REASONS[finish];
  // Arguments are parsed on the server, which reports those that it cannot parse.
  return calls.every((call) => argsOf(call.arguments)) ? 'STOP' : FINISH_REASONS.malformed_call;
}

function response(reply: PlannedReply, parts: Part[], last: boolean): object {
  const { id, model, usage, finish } = reply;
  const output = last ? usage.output : 0;
  const candidate = {
    index: 0,
    content: { role: 'model', ...(parts.length > 0 && { parts }) },
    ...(last && { finishReason: finishReasonOf(reply), groundingMetadata: groundingOf(reply) }),
  };
  return {
    responseId: id,
    modelVersion: model,
    ...(finish === 'blocked_prompt'
      ? { promptFeedback: { blockReason: 'PROHIBITED_CONTENT' } }
      : { candidates: [candidate] }),
    // Every frame repeats the counts so far.
    usageMetadata: {
      promptTokenCount: usage.input,
      totalTokenCount: usage.input + output,
      ...(usage.cached > 0 && { cachedContentTokenCount: usage.cached }),
      ...(output > 0 && { candidatesTokenCount: output - usage.reasoning }),
      ...(last && usage.reasoning > 0 && { thoughtsTokenCount: usage.reasoning }),
    },
  };
}

const frame = (body: object): string => `data: ${JSON.stringify(body)}\r\n\r\n`;

/** Google's Gemini API. The client's base URL is the provider's `origin`. */
export const gemini: WireFormat = {
  name: 'gemini',
  signatures: true,
  features: ['search', 'code', 'image'],
  errors: geminiErrors,
  matches: (url) => route.test(url.pathname),
  parse: parseGeminiRequest,
  check: checkGeminiRequest,
  content: (reply) => framesOf(reply).map((parts) => frame(response(reply, parts, false))),
  ending: (reply) => [frame(response(reply, reply.finish ? [] : [{ text: '' }], true))],
  // Gemini appends the error as bare JSON, not as an event.
  failedEnding: (_reply, error) => [JSON.stringify(error)],
  whole: (reply) => response(reply, framesOf(reply).flat(), true),
};
