import type { Type } from '@nestjs/common';
import { AguiAgent, type AguiAdapter, type AguiAgentOptions } from 'nestjs-agui';
import { AiSdkAdapter } from 'nestjs-agui/ai-sdk';
import { GoogleAdkAdapter } from 'nestjs-agui/google-adk';
import { LangGraphAdapter } from 'nestjs-agui/langgraph';
import { MastraAdapter } from 'nestjs-agui/mastra';
import { OpenAiAgentsAdapter } from 'nestjs-agui/openai-agents';
import * as models from './models.js';

type Build = (format: models.FormatName, provider: models.ProviderAddress) => Promise<unknown>;

const [name, instructions] = ['assistant', 'You are a helpful assistant.'];

const frameworks: Record<models.Framework, [Type<AguiAdapter<any, any, any>>, Build]> = {
  'ai-sdk': [
    AiSdkAdapter,
    async (...at) => new (await import('ai')).ToolLoopAgent({ instructions, ...(await models.aiSdkSettings(...at)) }),
  ],
  mastra: [
    MastraAdapter,
    async (...at) => {
      const [{ Agent }, { Mastra }] = [await import('@mastra/core/agent'), await import('@mastra/core/mastra')];
      const agent = new Agent({ id: name, name, instructions, ...(await models.mastraSettings(...at)) });
      return new Mastra({ agents: { agent }, logger: false }).getAgent('agent');
    },
  ],
  langgraph: [
    LangGraphAdapter,
    async (...at) =>
      (await import('langchain')).createAgent({
        systemPrompt: instructions,
        model: await models.langChainModel(...at),
      }),
  ],
  'openai-agents': [
    OpenAiAgentsAdapter,
    async (...at) =>
      new (await import('@openai/agents')).Agent({ name, instructions, model: await models.openAiAgentsModel(...at) }),
  ],
  'google-adk': [
    GoogleAdkAdapter,
    async (...at) =>
      new (await import('@google/adk')).LlmAgent({
        name,
        instruction: instructions,
        model: await models.adkModel(...at),
      }),
  ],
};

/** A plain agent of each framework on each wire format that it speaks. */
export const everyAgent = Object.entries(models.formatsOf).flatMap(([framework, formats]) =>
  formats.map((format) => ({ name: `${framework}-${format}`, framework: framework as models.Framework, format })),
);

export type PlainAgent = (typeof everyAgent)[number];

/** The Nest provider that serves the agent, with these classes of `@AguiTool`s. */
export function serveAgent(
  agent: PlainAgent,
  provider: models.ProviderAddress,
  tools: Type[],
  more: Partial<AguiAgentOptions> = {},
): Type {
  const [adapter, build] = frameworks[agent.framework];
  @AguiAgent({ name: agent.name, adapter, tools, ...more })
  class ServedAgent {
    private built?: Promise<unknown>;

    create() {
      return (this.built ??= build(agent.format, provider));
    }
  }
  return ServedAgent;
}
