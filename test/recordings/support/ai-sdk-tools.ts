import { anthropic } from '@ai-sdk/anthropic';
import { google } from '@ai-sdk/google';
import { openai } from '@ai-sdk/openai';
import type { Quirk } from '../readers/response.js';
import type { Recording } from './recordings.js';

Object.assign(globalThis, { AI_SDK_LOG_WARNINGS: false });

/** The schemas of `@ai-sdk/openai` reject or ignore these. Their servers have provider packages of their own. */
export const cannotRead: Quirk[] = ['content parts', 'images field', 'no index', 'search without action'];

/** `@ai-sdk/anthropic` ignores the deltas of an MCP call, and `@ai-sdk/openai` takes an unfinished search for a failed one. */
export const losesArguments: Quirk[] = ['streamed MCP arguments', 'unfinished search'];

const hostedTools = {
  anthropic: {
    web_search: anthropic.tools.webSearch_20250305(),
    web_fetch: anthropic.tools.webFetch_20250910(),
    code_execution: anthropic.tools.codeExecution_20260120(),
    tool_search_tool_bm25: anthropic.tools.toolSearchBm25_20251119(),
    tool_search_tool_regex: anthropic.tools.toolSearchRegex_20251119(),
    advisor: anthropic.tools.advisor_20260301({ model: 'claude-opus-4-7' }),
  },
  'openai-responses': {
    web_search: openai.tools.webSearch(),
    file_search: openai.tools.fileSearch({ vectorStoreIds: ['store'] }),
    code_interpreter: openai.tools.codeInterpreter(),
    image_generation: openai.tools.imageGeneration(),
    tool_search: openai.tools.toolSearch(),
    shell: openai.tools.shell({ environment: { type: 'containerAuto' } }),
  },
  gemini: { google_search: google.tools.googleSearch({}), code_execution: google.tools.codeExecution({}) },
  'openai-chat': {},
};

/** The AI SDK's providers report a hosted call as invalid unless the agent declares its tool. */
export function hostedToolsFor({ format, responses }: Recording): Record<string, any> {
  const used = responses.flatMap(({ hosted }) => hosted.map(({ name }) => name));
  const isUsed = (tool: string) => used.some((name) => name.includes(tool) || tool.includes(name));
  return Object.fromEntries(Object.entries(hostedTools[format]).filter(([tool]) => isUsed(tool)));
}
