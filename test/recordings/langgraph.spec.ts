import { createAgent } from 'langchain';
import { LangGraphAdapter } from 'nestjs-agui/langgraph';
import { langChainModel } from '../support/models.js';
import { describeRecordings } from './support/describe-recordings.js';

// Without any tool, LangChain flattens Claude's blocks to a string, which no agent with hosted tools would see.
const webSearch = { type: 'web_search_20250305', name: 'web_search' };

describeRecordings({
  framework: 'langgraph',
  adapter: LangGraphAdapter,
  cannotRead: ['content parts', 'no role', 'content at start', 'streamed arguments'],
  build: async ({ format, responses }, provider) =>
    createAgent({
      model: await langChainModel(format, provider),
      tools: format === 'anthropic' ? [webSearch] : [],
    }).withConfig({
      recursionLimit: 25 + 2 * responses.length,
    }),
});
