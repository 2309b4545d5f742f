import type { AdapterFixture } from 'nestjs-agui/testing';
import OpenAI from 'openai';
import { ChatAdapter, type ChatAgent } from './chat-adapter.js';

const parameters = { type: 'object', properties: { key: { type: 'string' } }, required: ['key'] };

export const fixture: AdapterFixture = {
  name: 'Chat',
  adapter: ChatAdapter,
  plain: ({ provider, instructions, lookup }): ChatAgent => ({
    client: new OpenAI({ baseURL: provider.url, apiKey: 'none', maxRetries: 0 }),
    model: 'mock',
    instructions: instructions.main,
    tools: [{ ...lookup, parameters, execute: (args) => lookup.execute(args as { key: string }) }],
  }),
  unsupported: {
    reasoning: 'Chat Completions has no reasoning output.',
    signatures: 'Chat Completions has no reasoning output.',
    streamedArguments: 'Calls are sent whole.',
    handoffs: 'There is one agent.',
    subagents: 'There is one agent.',
    images: 'Only text is translated.',
    documents: 'Only text is translated.',
    nativeApprovals: 'Its own tools cannot ask for approval.',
    nestedApprovals: 'There is one agent.',
  },
};
