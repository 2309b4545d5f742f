import { endingOfError, type Ending, type Reader, type RecordedResponse } from './response.js';

const endings: Record<string, Ending> = {
  STOP: 'success',
  MAX_TOKENS: 'output_truncated',
  MALFORMED_FUNCTION_CALL: 'malformed_call',
};

/** Vertex can stream arguments as values at JSON paths, with a string in several pieces. */
function addArgument(args: any, { jsonPath, stringValue, numberValue, boolValue }: any) {
  const keys: string[] = jsonPath.match(/[^$.[\]]+/g);
  const last = keys.length - 1;
  const parent = keys
    .slice(0, last)
    .reduce((node, key, at) => (node[key] ??= /^\d+$/.test(keys[at + 1]) ? [] : {}), args);
  parent[keys[last]] =
    stringValue === undefined ? (numberValue ?? boolValue ?? null) : (parent[keys[last]] ?? '') + stringValue;
}

function readPart(response: RecordedResponse, part: any) {
  const { text, thought, thoughtSignature, functionCall: call, executableCode, inlineData } = part;
  if (thoughtSignature) response.signatures.push([thoughtSignature]);
  if (thoughtSignature && text === '') response.quirks.add('trailing signature');
  if (thought) return;
  response.addText(text);
  if (call?.name) response.calls.push({ name: call.name, args: structuredClone(call.args ?? {}) });
  if (call?.willContinue) response.quirks.add('streamed arguments');
  for (const argument of call?.partialArgs ?? []) addArgument(response.calls.at(-1)!.args, argument);
  if (executableCode) response.hosted.push({ name: 'code', args: executableCode.code });
  if (inlineData) response.files.push(inlineData.data);
}

export const gemini: Reader = {
  starts: ({ responseId }, current) =>
    responseId !== current[0].responseId && current.some((event) => event.candidates?.[0]?.finishReason),

  read(response) {
    for (const { candidates, promptFeedback, usageMetadata: usage, error } of response.events) {
      const { content, finishReason } = candidates?.[0] ?? {};
      for (const part of content?.parts ?? []) readPart(response, part);
      if (finishReason) response.ending = endings[finishReason] ?? 'content_filtered';
      if (promptFeedback?.blockReason) response.ending = 'content_filtered';
      if (error) response.ending = endingOfError(error);
      if (usage?.promptTokenCount) {
        response.usage = {
          inputTokens: usage.promptTokenCount,
          outputTokens: (usage.candidatesTokenCount ?? 0) + (usage.thoughtsTokenCount ?? 0),
          cachedInputTokens: usage.cachedContentTokenCount,
          reasoningTokens: usage.thoughtsTokenCount,
        };
        const inputTokens = usage.promptTokenCount + (usage.toolUsePromptTokenCount ?? 0);
        response.billedUsage = { ...response.usage, inputTokens };
      }
    }
    const groundings = response.events.flatMap(({ candidates }) => candidates?.[0]?.groundingMetadata ?? []);
    const queries = groundings.flatMap(({ webSearchQueries }) => webSearchQueries ?? []);
    if (queries.length > 0) response.hosted.push({ name: 'search', args: queries });
    const chunks = groundings.flatMap(({ groundingChunks }) => groundingChunks ?? []);
    response.citations = chunks.flatMap((chunk) => (chunk.web ?? chunk.maps ?? chunk.retrievedContext)?.uri ?? []);
  },
};
