import type { AdapterFixture } from 'nestjs-agui/testing';

interface Framework {
  fixture: AdapterFixture;
  /** Drains the framework's own stream, and counts its text deltas. */
  drain(agent: any, text: string): Promise<number>;
}

async function count(stream: AsyncIterable<any>, isDelta: (part: any) => unknown) {
  let deltas = 0;
  for await (const part of stream) if (isDelta(part)) deltas++;
  return deltas;
}

const isTextDelta = ({ type }: { type: string }) => type === 'text-delta';

/** The agents are those of the adapters' contract tests. */
export const FRAMEWORKS: Record<string, () => Promise<Framework>> = {
  async 'OpenAI Agents'() {
    const { run } = await import('@openai/agents');
    const { openAiAgents } = await import('../../contract/fixtures/openai-agents.js');
    return {
      fixture: openAiAgents,
      drain: async (agent, text) =>
        count(await run(agent, text, { stream: true }), ({ data }) => data?.type === 'output_text_delta'),
    };
  },
  'AI SDK': async () => ({
    ...(await import('../../contract/fixtures/ai-sdk.js')),
    drain: async (agent, prompt) => count((await agent.stream({ prompt })).fullStream, isTextDelta),
  }),
  Mastra: async () => ({
    ...(await import('../../contract/fixtures/mastra.js')),
    drain: async (agent, text) => count((await agent.stream(text)).fullStream, isTextDelta),
  }),
  LangGraph: async () => ({
    ...(await import('../../contract/fixtures/langgraph.js')),
    drain: async (agent, content) =>
      count(
        await agent.stream({ messages: [{ role: 'user', content }] }, { streamMode: 'messages' }),
        ([message]) => message.text,
      ),
  }),
  async 'Google ADK'() {
    const { InMemoryRunner, StreamingMode } = await import('@google/adk');
    const runConfig = { streamingMode: StreamingMode.SSE };
    return {
      ...(await import('../../contract/fixtures/google-adk.js')),
      drain(agent, text) {
        const newMessage = { role: 'user', parts: [{ text }] };
        const events = new InMemoryRunner({ agent }).runEphemeral({ userId: 'user', newMessage, runConfig });
        return count(events, ({ partial, content }) => partial && content?.parts?.[0]?.text);
      },
    };
  },
};
