import type { PlannedReply } from '../model.js';

export interface OutputItem {
  type: string;
  id: string;
  [field: string]: unknown;
}

/** An event of an item, without the `response.` of its type and the item's place. */
export type ItemEvent = [type: string, fields?: object];

export interface StreamedItem {
  /** As it is when done. */
  item: OutputItem;
  /** The fields that differ when it is added. */
  atStart: object;
  events: ItemEvent[];
}

const inProgress = { status: 'in_progress' };

export const isIncomplete = ({ finish }: PlannedReply): boolean => finish === 'length' || finish === 'content_filter';

function reasoningItem({ id, reasoning }: PlannedReply): StreamedItem[] {
  if (!reasoning) return [];
  const part = { type: 'summary_text', text: reasoning.deltas.join('') };
  const place = { summary_index: 0 };
  const events: ItemEvent[] = [
    ['reasoning_summary_part.added', { ...place, part: { ...part, text: '' } }],
    ...reasoning.deltas.map((delta): ItemEvent => ['reasoning_summary_text.delta', { ...place, delta }]),
    ['reasoning_summary_text.done', { ...place, text: part.text }],
    ['reasoning_summary_part.done', { ...place, part }],
  ];
  const summary = reasoning.redacted ? [] : [part];
  return [
    {
      item: { type: 'reasoning', id: `rs_${id}`, summary, encrypted_content: reasoning.signature },
      atStart: { summary: [], encrypted_content: undefined },
      events: reasoning.redacted ? [] : events,
    },
  ];
}

function hostedItem({ kind, id, input, output }: PlannedReply['hosted'][number], reply: PlannedReply): StreamedItem {
  const status = 'completed';
  switch (kind) {
    case 'search': {
      const action = {
        type: 'search',
        query: input,
        sources: reply.citations.map(({ url }) => ({ type: 'url', url })),
      };
      return {
        item: { type: 'web_search_call', id: `ws_${id}`, status, action },
        atStart: { ...inProgress, action: undefined },
        events: [['web_search_call.in_progress'], ['web_search_call.searching'], ['web_search_call.completed']],
      };
    }
    case 'code': {
      const outputs = [{ type: 'logs', logs: output }];
      return {
        item: {
          type: 'code_interpreter_call',
          id: `ci_${id}`,
          status,
          container_id: `cntr_${id}`,
          code: input,
          outputs,
        },
        atStart: { ...inProgress, code: '', outputs: [] },
        events: [
          ['code_interpreter_call.in_progress'],
          ['code_interpreter_call_code.delta', { delta: input }],
          ['code_interpreter_call_code.done', { code: input }],
          ['code_interpreter_call.completed'],
        ],
      };
    }
    case 'mcp': {
      const json = JSON.stringify({ query: input });
      const tool = { server_label: 'docs', name: 'search_docs', approval_request_id: null, error: null };
      return {
        item: { type: 'mcp_call', id: `mcp_${id}`, status, ...tool, arguments: json, output },
        atStart: { ...inProgress, arguments: '', output: null },
        events: [
          ['mcp_call.in_progress'],
          ['mcp_call_arguments.delta', { delta: json }],
          ['mcp_call_arguments.done', { arguments: json }],
          ['mcp_call.completed'],
        ],
      };
    }
  }
}

function imageItem({ id, image }: PlannedReply): StreamedItem[] {
  if (!image) return [];
  return [
    {
      item: { type: 'image_generation_call', id: `ig_${id}`, status: 'completed', output_format: 'png', result: image },
      atStart: { ...inProgress, result: undefined },
      events: [['image_generation_call.in_progress'], ['image_generation_call.completed']],
    },
  ];
}

function messageItem(reply: PlannedReply): StreamedItem[] {
  if (reply.text.length === 0) return [];
  const text = reply.text.join('');
  const [type, field] = reply.finish === 'refusal' ? ['refusal', 'refusal'] : ['output_text', 'text'];
  const annotations = reply.citations.map((each) => ({
    type: 'url_citation',
    ...each,
    start_index: 0,
    end_index: text.length,
  }));
  const partOf = (value: string, notes: object[]): object => ({
    type,
    [field]: value,
    ...(type === 'output_text' && { annotations: notes }),
  });
  const part = partOf(text, annotations);
  const place = { content_index: 0 };
  const status = isIncomplete(reply) ? 'incomplete' : 'completed';
  return [
    {
      item: { type: 'message', id: `msg_${reply.id}`, role: 'assistant', status, content: [part] },
      atStart: { ...inProgress, content: [] },
      events: [
        ['content_part.added', { ...place, part: partOf('', []) }],
        ...reply.text.map((delta): ItemEvent => [`${type}.delta`, { ...place, delta }]),
        ...annotations.map((annotation, index): ItemEvent => [
          'output_text.annotation.added',
          { ...place, annotation_index: index, annotation },
        ]),
        [`${type}.done`, { ...place, [field]: text }],
        ['content_part.done', { ...place, part }],
      ],
    },
  ];
}

/** The items that come before the function calls. Each is streamed whole before the next starts. */
export const leadingItems = (reply: PlannedReply): StreamedItem[] => [
  ...reasoningItem(reply),
  ...reply.hosted.map((call) => hostedItem(call, reply)),
  ...imageItem(reply),
  ...messageItem(reply),
];

export const functionItems = (reply: PlannedReply): OutputItem[] =>
  reply.calls.map((call, index) => ({
    type: 'function_call',
    id: `fc_${reply.id}${index}`,
    status: isIncomplete(reply) ? 'incomplete' : 'completed',
    call_id: call.id,
    name: call.name,
    arguments: call.arguments,
  }));
