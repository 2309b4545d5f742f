import type { HostedCall, PlannedReply } from '../model.js';
import { argumentDeltas, parseArguments } from '../plan.js';
import type { AnthropicRequest, Block } from './request.js';
import { openServerCalls } from './rules.js';

export interface StreamedBlock {
  /** As it is when complete. */
  block: object;
  /** The fields that differ when it starts. */
  atStart?: object;
  deltas?: object[];
}

function thinkingBlock({ reasoning }: PlannedReply): StreamedBlock[] {
  if (!reasoning) return [];
  const { deltas, signature = '', redacted } = reasoning;
  if (redacted) return [{ block: { type: 'redacted_thinking', data: signature } }];
  return [
    {
      block: { type: 'thinking', thinking: deltas.join(''), signature },
      atStart: { thinking: '', signature: '' },
      deltas: [
        ...deltas.map((thinking) => ({ type: 'thinking_delta', thinking })),
        ...(signature ? [{ type: 'signature_delta', signature }] : []),
      ],
    },
  ];
}

const useBlock = (use: Block, json: string): StreamedBlock => ({
  block: { ...use, input: parseArguments(json) ?? {} },
  atStart: { input: {} },
  deltas: ['', ...argumentDeltas(json)].map((part) => ({ type: 'input_json_delta', partial_json: part })),
});

function serverUse({ kind, id, input }: HostedCall & { id: string }): Block & { server_name?: string } {
  const use = { type: 'server_tool_use', id: `srvtoolu_${id}` };
  if (kind === 'search') return { ...use, name: 'web_search', input: { query: input } };
  if (kind === 'code') return { ...use, name: 'bash_code_execution', input: { command: input } };
  return {
    type: 'mcp_tool_use',
    id: `mcptoolu_${id}`,
    name: 'search_docs',
    server_name: 'docs',
    input: { query: input },
  };
}

function serverResult({ type, id, name }: Block, output: string, { citations }: PlannedReply): StreamedBlock {
  if (type === 'mcp_tool_use') {
    return {
      block: { type: 'mcp_tool_result', tool_use_id: id, is_error: false, content: [{ type: 'text', text: output }] },
    };
  }
  const content =
    name === 'web_search'
      ? citations.map((page) => ({ type: 'web_search_result', ...page, encrypted_content: 'page', page_age: null }))
      : { type: `${name}_result`, stdout: output, stderr: '', return_code: 0, content: [] };
  return { block: { type: `${name}_tool_result`, tool_use_id: id, content } };
}

/** A paused turn ends before the result of its last call, which then opens the next reply. */
function hostedBlocks(reply: PlannedReply): StreamedBlock[] {
  const blocks = reply.hosted.flatMap((call) => {
    const use = serverUse(call);
    return [useBlock(use, JSON.stringify(use.input)), serverResult(use, call.output, reply)];
  });
  return reply.finish === 'pause' ? blocks.slice(0, -1) : blocks;
}

function textBlock({ text: deltas, citations: pages }: PlannedReply): StreamedBlock[] {
  if (deltas.length === 0) return [];
  const text = deltas.join('');
  const citations = pages.map((page) => ({
    type: 'web_search_result_location',
    ...page,
    cited_text: text,
    encrypted_index: 'index',
  }));
  const cited = citations.length > 0;
  return [
    {
      block: { type: 'text', text, ...(cited && { citations }) },
      atStart: { text: '', ...(cited && { citations: [] }) },
      deltas: [
        ...citations.map((citation) => ({ type: 'citations_delta', citation })),
        ...deltas.map((delta) => ({ type: 'text_delta', text: delta })),
      ],
    },
  ];
}

export function replyBlocks(reply: PlannedReply): StreamedBlock[] {
  const [hosted, text] = [hostedBlocks(reply), textBlock(reply)];
  return [
    ...openServerCalls(reply.request.body as AnthropicRequest).map((use) => serverResult(use, 'Done.', reply)),
    ...thinkingBlock(reply),
    ...(reply.finish === 'pause' ? [...text, ...hosted] : [...hosted, ...text]),
    ...reply.calls.map(({ id, name, arguments: json }) => useBlock({ type: 'tool_use', id, name }, json)),
  ];
}
