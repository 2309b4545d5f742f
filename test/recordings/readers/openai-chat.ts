import { endingOfError, parseArguments, type Ending, type Reader } from './response.js';

const endings: Record<string, Ending> = {
  length: 'output_truncated',
  model_length: 'output_truncated',
  content_filter: 'content_filtered',
};

/** Mistral sends a list of parts, among them its reasoning. */
const textOf = (content: any) =>
  Array.isArray(content) ? content.map((part) => (part.type === 'text' ? part.text : '')).join('') : content;

export const openAiChat: Reader = {
  starts: ({ choices }, current) =>
    Object.values(choices?.[0]?.delta ?? {}).some(Boolean) &&
    current.some((event) => event.choices?.[0]?.finish_reason),

  read(response) {
    const calls: { index?: number; id?: string; name: string; json: string }[] = [];
    let refused = false;
    for (const { choices, usage, error } of response.events) {
      const { delta, finish_reason: reason } = choices?.[0] ?? {};
      response.addText(textOf(delta?.content) || delta?.refusal);
      if (Array.isArray(delta?.content)) response.quirks.add('content parts');
      if (delta?.images) response.quirks.add('images field');
      if (delta?.annotations?.length) response.quirks.add('annotations field');
      if (delta?.refusal) response.quirks.add('refusal field');
      refused ||= Boolean(delta?.refusal);
      for (const { index, id, function: part } of delta?.tool_calls ?? []) {
        let call = calls.findLast((each) => each.index === index && (!id || each.id === id));
        if (!call) calls.push((call = { index, id, name: '', json: '' }));
        if (index === undefined) response.quirks.add('no index');
        call.name ||= part?.name ?? '';
        call.json += part?.arguments ?? '';
      }
      response.citations.push(...(delta?.annotations ?? []).flatMap((each) => each.url_citation?.url ?? []));
      response.files.push(...(delta?.images ?? []).map((image) => image.image_url.url.split(',')[1]));
      if (reason) response.ending = endings[reason] ?? (refused ? 'refusal_text' : 'success');
      if (error) response.ending = endingOfError(error);
      if (usage) {
        response.usage = {
          inputTokens: usage.prompt_tokens,
          // xAI counts reasoning in the total only.
          outputTokens: Math.max(usage.completion_tokens, (usage.total_tokens ?? 0) - usage.prompt_tokens),
          cachedInputTokens: usage.prompt_tokens_details?.cached_tokens,
          reasoningTokens: usage.completion_tokens_details?.reasoning_tokens,
        };
      }
    }
    if (!response.events.some(({ choices }) => choices?.[0]?.delta?.role)) response.quirks.add('no role');
    response.calls = calls.map(({ name, json }) => ({ name, args: parseArguments(json) }));
  },
};
