// The agent that both we and Mastra's server run. It is JavaScript so that the peer loads it as it is.
import { createOpenAI } from '@ai-sdk/openai';
import { Agent } from '@mastra/core/agent';
import { createTool } from '@mastra/core/tools';
import { z } from 'zod';

const lookup = createTool({
  id: 'lookup',
  description: 'Look a key up',
  inputSchema: z.object({ key: z.string() }),
  execute: async () => 'found',
});

export function createAgent(provider, settings = {}) {
  const model = createOpenAI({ baseURL: `${provider}/v1`, apiKey: 'unused' }).chat('mock');
  return new Agent({
    id: 'scripted',
    name: 'scripted',
    instructions: 'Be brief.',
    model,
    tools: { lookup },
    ...settings,
  });
}
