import { typedFrame } from '../http.js';
import type { ModelFinish, PlannedReply, WireFormat } from '../model.js';
import { replyBlocks } from './blocks.js';
import { anthropicErrors } from './errors.js';
import { parseAnthropicRequest } from './request.js';
import { checkAnthropicRequest } from './rules.js';

const STOP_REASONS: Record<ModelFinish, string> = {
  length: 'max_tokens',
  content_filter: 'refusal',
  refusal: 'refusal',
  blocked_prompt: 'refusal',
  malformed_call: 'tool_use',
  pause: 'pause_turn',
};

function stopOf({ finish, calls }: PlannedReply): object {
  const complete = calls.length > 0 ? 'tool_use' : 'end_turn';
  return { stop_reason: finish ? STOP_REASONS[finish] : complete, stop_sequence: null };
}

/** Unlike other providers, Anthropic counts cached tokens apart from the input. */
const inputUsageOf = ({ usage }: PlannedReply): object => ({
  input_tokens: usage.input - usage.cached - usage.cacheWrite,
  cache_read_input_tokens: usage.cached,
  cache_creation_input_tokens: usage.cacheWrite,
});

const usageOf = (reply: PlannedReply): object => ({
  ...inputUsageOf(reply),
  output_tokens: reply.usage.output,
  ...(reply.usage.reasoning > 0 && { output_tokens_details: { thinking_tokens: reply.usage.reasoning } }),
});

const envelope = ({ id, model }: PlannedReply): object => ({
  id: `msg_${id}`,
  type: 'message',
  role: 'assistant',
  model,
});

/** Anthropic's Messages API. */
export const anthropic: WireFormat = {
  name: 'anthropic',
  signatures: true,
  alwaysSigns: true,
  features: ['search', 'code', 'mcp', 'pause'],
  errors: anthropicErrors,
  matches: (url) => url.pathname.endsWith('/messages'),
  parse: parseAnthropicRequest,
  check: checkAnthropicRequest,

  *content(reply) {
    // The counts of the last event replace these, and do not add to them.
    const usage = { ...inputUsageOf(reply), output_tokens: Math.min(1, reply.usage.output) };
    yield typedFrame('message_start', {
      message: { ...envelope(reply), content: [], stop_reason: null, stop_sequence: null, usage },
    });
    yield typedFrame('ping');
    for (const [index, { block, atStart, deltas = [] }] of replyBlocks(reply).entries()) {
      yield typedFrame('content_block_start', { index, content_block: { ...block, ...atStart } });
      for (const delta of deltas) yield typedFrame('content_block_delta', { index, delta });
      yield typedFrame('content_block_stop', { index });
    }
  },

  ending: (reply) => [
    typedFrame('message_delta', { delta: stopOf(reply), usage: usageOf(reply) }),
    typedFrame('message_stop'),
  ],
  failedEnding: (_reply, error) => [typedFrame('error', error as object)],

  whole: (reply) => ({
    ...envelope(reply),
    content: replyBlocks(reply).map(({ block }) => block),
    ...stopOf(reply),
    usage: usageOf(reply),
  }),
};
