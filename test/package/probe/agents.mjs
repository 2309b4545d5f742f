// For each adapter, the smallest agent that talks to the mock provider.
const openAiModel = async (load, { url }) =>
  (await load('@ai-sdk/openai')).createOpenAI({ baseURL: url, apiKey: 'unused' })('gpt-5');

export const agents = {
  async 'openai-agents'(load, { url }) {
    const { Agent, OpenAIProvider } = await load('@openai/agents');
    return new Agent({
      name: 'probe',
      model: await new OpenAIProvider({ baseURL: url, apiKey: 'unused' }).getModel('gpt-5'),
    });
  },

  async langgraph(load, { url }) {
    const [{ createAgent }, { ChatOpenAI }] = [await load('langchain'), await load('@langchain/openai')];
    return createAgent({
      model: new ChatOpenAI({ model: 'gpt-5', apiKey: 'unused', configuration: { baseURL: url } }),
    });
  },

  async 'google-adk'(load, { origin }) {
    const { Gemini, LlmAgent } = await load('@google/adk');
    class LocalGemini extends Gemini {
      getHttpOptions() {
        return { ...super.getHttpOptions(), baseUrl: origin };
      }
    }
    return new LlmAgent({
      name: 'probe',
      model: new LocalGemini({ model: 'gemini-2.5-flash', apiKey: 'unused', vertexai: false }),
    });
  },

  async 'ai-sdk'(load, provider) {
    const { ToolLoopAgent } = await load('ai');
    return new ToolLoopAgent({
      model: await openAiModel(load, provider),
      providerOptions: { openai: { store: false } },
    });
  },

  async mastra(load, provider) {
    const { Agent } = await load('@mastra/core/agent');
    const defaultOptions = { providerOptions: { openai: { store: false } } };
    return new Agent({
      id: 'probe',
      name: 'probe',
      instructions: 'Help.',
      model: await openAiModel(load, provider),
      defaultOptions,
    });
  },
};
