import type { PlannedReply, WireFormat } from './model.js';
import { parseResponsesRequest } from './openai-responses-request.js';
import { interleavedArguments } from './plan.js';

const frame = (type: string, fields: object): string =>
  `event: response.${type}\ndata: ${JSON.stringify({ type: `response.${type}`, ...fields })}\n\n`;

function outputOf({ id, reasoning, text, calls }: PlannedReply) {
  const summary = { type: 'summary_text', text: reasoning?.deltas.join('') };
  const part = { type: 'output_text', text: text.join(''), annotations: [] };
  const thought = { type: 'reasoning', id: `rs_${id}`, summary: [summary], encrypted_content: reasoning?.signature };
  const message = { type: 'message', id: `msg_${id}`, role: 'assistant', status: 'completed', content: [part] };
  const functions = calls.map((call, index) => ({
    type: 'function_call',
    id: `fc_${id}${index}`,
    status: 'completed',
    call_id: call.id,
    name: call.name,
    arguments: call.arguments,
  }));
  const all: { id: string }[] = [...(reasoning ? [thought] : []), ...(text.length > 0 ? [message] : []), ...functions];
  const at = (item: { id: string }) => ({ item_id: item.id, output_index: all.indexOf(item) });
  const added = (item: { id: string }, empty: object): string =>
    frame('output_item.added', { output_index: all.indexOf(item), item: { ...item, ...empty } });
  const done = (item: { id: string }): string => frame('output_item.done', { output_index: all.indexOf(item), item });
  return { summary, part, thought, message, functions, all, at, added, done };
}

const envelope = ({ id, model }: PlannedReply): object => ({
  id: `resp_${id}`,
  object: 'response',
  created_at: 1,
  model,
});

function whole(reply: PlannedReply): object {
  const { input, output, cached, reasoning } = reply.usage;
  const usage = {
    input_tokens: input,
    output_tokens: output,
    total_tokens: input + output,
    input_tokens_details: { cached_tokens: cached },
    output_tokens_details: { reasoning_tokens: reasoning },
  };
  return { ...envelope(reply), status: 'completed', output: outputOf(reply).all, usage };
}

export const openAiResponses: WireFormat = {
  name: 'openai-responses',
  signatures: true,
  matches: (url) => url.pathname.endsWith('/responses'),
  parse: parseResponsesRequest,
  whole,

  *content(reply) {
    const { summary, part, thought, message, functions, at, added, done } = outputOf(reply);
    yield frame('created', { response: { ...envelope(reply), status: 'in_progress', output: [] } });
    if (reply.reasoning) {
      const place = { ...at(thought), summary_index: 0 };
      yield added(thought, { summary: [], encrypted_content: undefined });
      yield frame('reasoning_summary_part.added', { ...place, part: { ...summary, text: '' } });
      for (const delta of reply.reasoning.deltas) yield frame('reasoning_summary_text.delta', { ...place, delta });
      yield frame('reasoning_summary_text.done', { ...place, text: summary.text });
      yield frame('reasoning_summary_part.done', { ...place, part: summary });
      yield done(thought);
    }
    if (reply.text.length > 0) {
      const place = { ...at(message), content_index: 0 };
      yield added(message, { status: 'in_progress', content: [] });
      yield frame('content_part.added', { ...place, part: { ...part, text: '' } });
      for (const delta of reply.text) yield frame('output_text.delta', { ...place, delta });
      yield frame('output_text.done', { ...place, text: part.text });
      yield frame('content_part.done', { ...place, part });
      yield done(message);
    }
    for (const call of functions) yield added(call, { status: 'in_progress', arguments: '' });
    for (const [index, delta] of interleavedArguments(reply)) {
      yield frame('function_call_arguments.delta', { ...at(functions[index]), delta });
    }
    for (const call of functions) {
      yield frame('function_call_arguments.done', { ...at(call), arguments: call.arguments });
      yield done(call);
    }
  },

  ending: (reply) => [frame('completed', { response: whole(reply) })],
};
