/** An output item of OpenAI's Responses API. Which fields it has depends on its type. */
export interface ResponsesItem {
  type: string;
  name?: string;
  [field: string]: unknown;
}

interface HostedCall {
  name: string;
  args: unknown;
  result: unknown;
  status: 'done' | 'failed';
  /** Its result is an item of its own, with the same `call_id`. */
  awaitsOutput: boolean;
}

/** The call of one of OpenAI's hosted tools that an item stands for, if any. */
export function responsesCall(item: ResponsesItem): HostedCall | undefined {
  const call = callIn(item);
  if (!call) return undefined;
  const { type, error, status } = item;
  return {
    ...call,
    result: error || (call.result ?? status ?? ''),
    status: error || status === 'failed' ? 'failed' : 'done',
    awaitsOutput: type === 'shell_call' || type === 'tool_search_call',
  };
}

function callIn(item: ResponsesItem): { name: string; args: unknown; result?: unknown } | undefined {
  switch (item.type) {
    case 'web_search_call': {
      const { sources, ...action } = (item.action ?? {}) as { sources?: unknown };
      return { name: 'web_search', args: item.arguments ?? action, result: sources };
    }
    case 'file_search_call':
      return { name: 'file_search', args: { queries: item.queries }, result: item.results };
    case 'code_interpreter_call':
      return { name: 'code_interpreter', args: { code: item.code }, result: item.outputs };
    case 'image_generation_call':
      return { name: 'image_generation', args: { prompt: item.revised_prompt } };
    case 'shell_call':
    case 'shell_call_output':
      return { name: 'shell', args: item.action, result: item.output };
    case 'tool_search_call':
    case 'tool_search_output':
      return { name: 'tool_search', args: item.arguments, result: item.tools };
    case 'mcp_call':
    case 'hosted_tool_call':
      return { name: item.name ?? item.type, args: item.arguments, result: item.output };
    default:
      return undefined;
  }
}
