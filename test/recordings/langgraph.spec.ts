import { createAgent } from 'langchain';
import { LangGraphAdapter } from 'nestjs-agui/langgraph';
import { langChainModel } from '../support/models.js';
import { describeRecordings } from './support/describe-recordings.js';

// Without any tool, LangChain flattens Claude's blocks to a string, which no agent with hosted tools would see.
const webSearch = { type: 'web_search_20250305', name: 'web_search' };

describeRecordings({
  framework: 'langgraph',
  adapter: LangGraphAdapter,
  cannotRead: [
    // @langchain/openai
    'content parts',
    'no role',
    'annotations field',
    'images field',
    'refusal field',
    // @langchain/anthropic
    'content at start',
    'streamed MCP arguments',
    // @langchain/google
    'streamed arguments',
  ],
  losesArguments: ['arguments at start'],
  losesSignatures: ['trailing signature'],
  build: async ({ format, responses }, provider) =>
    createAgent({
      model: await langChainModel(format, provider),
      tools: format === 'anthropic' ? [webSearch] : [],
    }).withConfig({
      recursionLimit: 25 + 2 * responses.length,
    }),
});
