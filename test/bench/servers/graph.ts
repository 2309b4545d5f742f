// The graph of peers/aegra/graph.py, in TypeScript.
import { SystemMessage } from '@langchain/core/messages';
import { tool } from '@langchain/core/tools';
import { END, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt';
import { ChatOpenAICompletions } from '@langchain/openai';
import { z } from 'zod';

const lookup = tool(() => 'found', {
  name: 'lookup',
  description: 'Look a key up',
  schema: z.object({ key: z.string() }),
});

export function createGraph(provider: string) {
  const settings = { model: 'mock', apiKey: 'unused', configuration: { baseURL: `${provider}/v1` } };
  const model = new ChatOpenAICompletions(settings).bindTools([lookup]);
  return new StateGraph(MessagesAnnotation)
    .addNode('model', async ({ messages }) => ({
      messages: [await model.invoke([new SystemMessage('Be brief.'), ...messages])],
    }))
    .addNode('tools', new ToolNode([lookup]))
    .addEdge(START, 'model')
    .addConditionalEdges('model', toolsCondition, ['tools', END])
    .addEdge('tools', 'model')
    .compile();
}
