import { endingOfError, parseArguments, sumOf, type Ending, type Reader, type Usage } from './response.js';

const endings: Record<string, Ending> = {
  max_tokens: 'output_truncated',
  model_context_window_exceeded: 'output_truncated',
  refusal: 'content_filtered',
  pause_turn: 'paused',
};

function usageOf(usage: any): Usage {
  const [read, written] = [usage.cache_read_input_tokens ?? 0, usage.cache_creation_input_tokens ?? 0];
  return {
    inputTokens: usage.input_tokens + read + written,
    outputTokens: usage.output_tokens,
    cachedInputTokens: read,
    cacheWriteInputTokens: written,
    reasoningTokens: usage.output_tokens_details?.thinking_tokens,
  };
}

function blocksOf(events: any[]): any[] {
  const blocks = events.filter(({ type }) => type === 'content_block_start');
  const streamed = blocks.map(({ index, content_block: block }) => {
    const deltas = events.flatMap((event) => (event.index === index && event.delta) || []);
    const joined = (field: string) => (block[field] ?? '') + deltas.map((delta) => delta[field] ?? '').join('');
    return {
      ...block,
      text: joined('text'),
      signature: joined('signature'),
      input: joined('partial_json') ? parseArguments(joined('partial_json')) : block.input,
      citations: [...(block.citations ?? []), ...deltas.flatMap(({ citation }) => citation ?? [])],
    };
  });
  // A call that the provider's own code makes arrives whole, in the first event.
  return [...(events[0].message?.content ?? []), ...streamed];
}

export const anthropic: Reader = {
  starts: ({ type, message }, [first]) => type === 'message_start' && message.id !== first.message?.id,

  read(response) {
    for (const { type, name, input: args, text, signature, data, citations = [] } of blocksOf(response.events)) {
      if (type === 'text' && text) response.texts.push({ streamed: text });
      if (type === 'tool_use') response.calls.push({ name, args });
      if (type.endsWith('_tool_use')) response.hosted.push({ name, args, precedes: response.texts.length });
      if (type === 'mcp_tool_use') response.quirks.add('streamed MCP arguments');
      if (type.endsWith('thinking') && (signature || data)) response.signatures.push([signature || data]);
      response.citations.push(...citations.flatMap((each) => each.url ?? each.document_title ?? each.title ?? []));
    }
    if (response.events[0].message?.content?.length) response.quirks.add('content at start');
    const starts = response.events.flatMap(({ content_block: block }) => block ?? []);
    if (starts.some(({ type, input }) => type === 'server_tool_use' && Object.keys(input ?? {}).length > 0)) {
      response.quirks.add('arguments at start');
    }
    const usage: any = {};
    for (const { message, delta, error, ...event } of response.events) {
      const counts = Object.entries(message?.usage ?? event.usage ?? {}).filter(([, count]) => count !== null);
      Object.assign(usage, Object.fromEntries(counts));
      const reason = (message ?? delta)?.stop_reason;
      if (reason) {
        response.ending = endings[reason] ?? 'success';
        response.usage = usageOf(usage);
      }
      if (error) response.ending = endingOfError(error);
    }
    if (usage.iterations?.length) response.billedUsage = sumOf(usage.iterations.map(usageOf));
  },
};
