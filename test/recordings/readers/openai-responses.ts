import { endingOfError, parseArguments, type Call, type Reader, type RecordedResponse } from './response.js';

/** The call, if the provider ran it itself. */
function hostedCallOf(item: any, items: any[]): Call | undefined {
  const name = item.type.replace(/_call$/, '');
  switch (item.type) {
    case 'web_search_call': {
      const { query, url, pattern } = item.action ?? parseArguments(item.arguments) ?? {};
      return { name, args: { query, url, pattern } };
    }
    case 'file_search_call':
      return { name, args: item.queries };
    case 'code_interpreter_call':
      return { name, args: item.code };
    case 'image_generation_call':
      return { name, args: {} };
    case 'mcp_call':
      return { name: item.name, args: parseArguments(item.arguments) };
    case 'tool_search_call':
      return item.execution === 'server' ? { name, args: item.arguments } : undefined;
    case 'shell_call':
      return items.some(({ type }) => type === 'shell_call_output') ? { name, args: item.action.commands } : undefined;
  }
}

function readMessage(response: RecordedResponse, { content }: any, events: any[]) {
  const deltas = events.filter(({ type }) => /^response\.(output_text|refusal)\.delta$/.test(type));
  const streamed = deltas.map(({ delta }) => delta).join('');
  const final = content.map((part) => part.text ?? part.refusal).join('');
  if (streamed || final) response.texts.push({ streamed: streamed || final, final });
  const annotations = [
    ...events.flatMap(({ annotation }) => annotation ?? []),
    ...content.flatMap((part) => part.annotations ?? []),
  ];
  response.citations.push(...annotations.flatMap(({ url, filename }) => url ?? filename ?? []));
}

function readItems(response: RecordedResponse, finalItems: any[]) {
  const { events } = response;
  const itemEvents = events.filter(({ item }) => item);
  // The last event about each place in the output.
  const byIndex = new Map<number, any>(itemEvents.map((event) => [event.output_index, event.item]));
  const items = [...byIndex.values()];
  for (const [index, item] of byIndex) {
    const own = events.filter((event) => event.output_index === index);
    const hosted = hostedCallOf(item, items);
    if (hosted) response.hosted.push({ ...hosted, precedes: response.texts.length });
    else if (item.type === 'function_call')
      response.calls.push({ name: item.name, args: parseArguments(item.arguments) });
    else if (item.type === 'mcp_approval_request') response.quirks.add('hosted approval');
    else if (item.type === 'compaction') response.compacts = true;
    else if (/_call$|^program/.test(item.type)) response.quirks.add('built-in client tool');
    else if (item.type === 'message') readMessage(response, item, own);
    if (item.caller?.type === 'program') response.quirks.add('built-in client tool');
    if (item.namespace) response.quirks.add('namespaced call');
    if (item.type === 'web_search_call' && !item.action) response.quirks.add('search without action');
    if (item.type === 'web_search_call' && item.status === 'searching') response.quirks.add('unfinished search');
    if (item.type === 'image_generation_call' && item.result) response.files.push(item.result);
    // Each event encrypts the same reasoning anew.
    const versions = [...own.map((event) => event.item), finalItems[index]].flatMap(
      (each) => each?.encrypted_content || [],
    );
    if (item.type === 'reasoning' && versions.length > 0) response.signatures.push(versions);
  }
}

export const openAiResponses: Reader = {
  starts: ({ type }) => type === 'response.created',

  read(response) {
    const { events } = response;
    const final = events.find(({ type }) => /^response\.(completed|incomplete|failed)$/.test(type))?.response;
    response.separateMessages = true;
    readItems(response, final?.output ?? []);

    const error = events.find(({ type }) => type === 'error') ?? final?.error;
    const reason = final?.incomplete_details?.reason;
    if (error) response.ending = endingOfError(error);
    else if (reason) response.ending = reason === 'content_filter' ? 'content_filtered' : 'output_truncated';
    else if (events.some(({ type }) => type === 'response.refusal.delta')) response.ending = 'refusal_text';
    else if (final) response.ending = 'success';

    const usage = final?.usage;
    response.usage = usage
      ? {
          inputTokens: usage.input_tokens,
          outputTokens: Math.max(usage.output_tokens, (usage.total_tokens ?? 0) - usage.input_tokens),
          cachedInputTokens: usage.input_tokens_details?.cached_tokens,
          reasoningTokens: usage.output_tokens_details?.reasoning_tokens,
        }
      : undefined;
  },
};
