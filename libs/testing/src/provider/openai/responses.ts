import { typedFrame } from '../http.js';
import type { PlannedReply, WireFormat } from '../model.js';
import { interleavedArguments } from '../plan.js';
import { openAiError, openAiErrors } from './errors.js';
import { functionItems, isIncomplete, leadingItems, type OutputItem } from './responses-items.js';
import { checkResponsesRequest, parseResponsesRequest } from './responses-request.js';

const frame = (type: string, fields: object): string => typedFrame(`response.${type}`, fields);

const envelope = ({ id, model }: PlannedReply): object => ({
  id: `resp_${id}`,
  object: 'response',
  created_at: 1,
  model,
});

function whole(reply: PlannedReply): object {
  const { input, output, cached, reasoning } = reply.usage;
  const reason = reply.finish === 'length' ? 'max_output_tokens' : reply.finish;
  return {
    ...envelope(reply),
    ...(isIncomplete(reply) ? { status: 'incomplete', incomplete_details: { reason } } : { status: 'completed' }),
    output: [...leadingItems(reply).map(({ item }) => item), ...functionItems(reply)],
    usage: {
      input_tokens: input,
      output_tokens: output,
      total_tokens: input + output,
      input_tokens_details: { cached_tokens: cached },
      output_tokens_details: { reasoning_tokens: reasoning },
    },
  };
}

function* content(reply: PlannedReply): Iterable<string> {
  const leading = leadingItems(reply);
  const functions = functionItems(reply);
  const all = [...leading.map(({ item }) => item), ...functions];
  const about = (item: OutputItem, type: string, fields?: object): string =>
    frame(type, { item_id: item.id, output_index: all.indexOf(item), ...fields });
  const added = (item: OutputItem, atStart: object): string =>
    frame('output_item.added', { output_index: all.indexOf(item), item: { ...item, ...atStart } });
  const done = (item: OutputItem): string => frame('output_item.done', { output_index: all.indexOf(item), item });

  yield frame('created', { response: { ...envelope(reply), status: 'in_progress', output: [] } });
  for (const { item, atStart, events } of leading) {
    yield added(item, atStart);
    for (const [type, fields] of events) yield about(item, type, fields);
    yield done(item);
  }
  for (const call of functions) yield added(call, { status: 'in_progress', arguments: '' });
  for (const [index, delta] of interleavedArguments(reply)) {
    yield about(functions[index], 'function_call_arguments.delta', { delta });
  }
  for (const call of functions) {
    yield about(call, 'function_call_arguments.done', { arguments: call.arguments });
    yield done(call);
  }
}

/** OpenAI's Responses API, which here stores nothing. */
export const openAiResponses: WireFormat = {
  name: 'openai-responses',
  signatures: true,
  features: ['search', 'code', 'mcp', 'image'],
  errors: {
    ...openAiErrors,
    blockedPrompt: openAiError(
      400,
      'invalid_request_error',
      'invalid_prompt',
      'Invalid prompt: your prompt was flagged as potentially violating our usage policy.',
    ),
  },
  matches: (url) => url.pathname.endsWith('/responses'),
  parse: parseResponsesRequest,
  check: checkResponsesRequest,
  whole,
  content,
  ending: (reply) => [frame(isIncomplete(reply) ? 'incomplete' : 'completed', { response: whole(reply) })],

  failedEnding(reply, body) {
    const { error } = body as { error: { code: string; message: string } };
    const response = {
      ...envelope(reply),
      status: 'failed',
      output: [],
      error: { code: error.code, message: error.message },
    };
    // Clients require a sequence number on these two events only.
    const sequence = [...content(reply)].length;
    return [
      typedFrame('error', { sequence_number: sequence, error }),
      frame('failed', { sequence_number: sequence + 1, response }),
    ];
  },
};
