// Each framework's real model for each wire format that it speaks, pointed at a mock provider and with no retries.
// Frameworks are imported on first use, so that a test loads only its own.

export type FormatName = 'openai-responses' | 'openai-chat' | 'anthropic' | 'gemini';

export interface ProviderAddress {
  origin: string;
  url: string;
}

const apiKey = 'unused';
const everyFormat = ['openai-responses', 'openai-chat', 'anthropic', 'gemini'] as const;

export const formatsOf = {
  'ai-sdk': everyFormat,
  mastra: everyFormat,
  langgraph: everyFormat,
  'openai-agents': ['openai-responses', 'openai-chat'],
  'google-adk': ['gemini'],
} as const;

export type Framework = keyof typeof formatsOf;

export const modelNames: Record<FormatName, string> = {
  'openai-responses': 'gpt-5',
  'openai-chat': 'gpt-5',
  anthropic: 'claude-sonnet-4-5',
  gemini: 'gemini-2.5-flash',
};

// The mock provider stores nothing, so OpenAI's items must be sent whole.
const providerOptions = { openai: { store: false } };

export async function aiSdkModel(format: FormatName, { origin, url }: ProviderAddress) {
  const name = modelNames[format];
  if (format === 'anthropic') {
    return (await import('@ai-sdk/anthropic')).createAnthropic({ baseURL: url, apiKey })(name);
  }
  if (format === 'gemini') {
    return (await import('@ai-sdk/google')).createGoogleGenerativeAI({ baseURL: `${origin}/v1beta`, apiKey })(name);
  }
  const openai = (await import('@ai-sdk/openai')).createOpenAI({ baseURL: url, apiKey });
  return format === 'openai-chat' ? openai.chat(name) : openai.responses(name);
}

/** To spread into the settings of a `ToolLoopAgent`, or of `streamText`. */
export async function aiSdkSettings(format: FormatName, provider: ProviderAddress) {
  return { model: await aiSdkModel(format, provider), maxRetries: 0, providerOptions };
}

/** To spread into the config of a Mastra `Agent`. */
export async function mastraSettings(format: FormatName, provider: ProviderAddress) {
  const defaultOptions = { providerOptions, maxProcessorRetries: 0 };
  return { model: await aiSdkModel(format, provider), maxRetries: 0, defaultOptions };
}

export async function langChainModel(format: FormatName, { origin, url }: ProviderAddress) {
  const common = { model: modelNames[format], apiKey, maxRetries: 0 };
  if (format === 'anthropic') {
    return new (await import('@langchain/anthropic')).ChatAnthropic({ ...common, anthropicApiUrl: origin });
  }
  if (format === 'gemini') return new (await import('@langchain/google')).ChatGoogle({ ...common, endpoint: origin });
  const { ChatOpenAI, ChatOpenAICompletions } = await import('@langchain/openai');
  const settings = { ...common, configuration: { baseURL: url } };
  return format === 'openai-chat'
    ? new ChatOpenAICompletions(settings)
    : new ChatOpenAI({ ...settings, useResponsesApi: true, zdrEnabled: true });
}

export async function openAiAgentsModel(format: FormatName, { url }: ProviderAddress) {
  const [{ OpenAIProvider }, { OpenAI }] = [await import('@openai/agents'), await import('openai')];
  const openAIClient = new OpenAI({ baseURL: url, apiKey, maxRetries: 0 });
  return new OpenAIProvider({ openAIClient, useResponses: format === 'openai-responses' }).getModel(modelNames[format]);
}

export async function adkModel(format: FormatName, { origin }: ProviderAddress) {
  const { Gemini, LogLevel, setLogLevel } = await import('@google/adk');
  setLogLevel(LogLevel.ERROR);
  class LocalGemini extends Gemini {
    protected override getHttpOptions() {
      // Without `fetch` the client looks for Node's dispatcher on globalThis, where Jest's sandbox lacks it.
      return { ...super.getHttpOptions(), baseUrl: origin, fetch };
    }
  }
  return new LocalGemini({ model: modelNames[format], apiKey, vertexai: false });
}
