import { END, interrupt, MessagesValue, START, StateGraph, StateSchema } from '@langchain/langgraph';
import { ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt';
import { ChatOpenAI } from '@langchain/openai';
import { AguiAgent } from 'nestjs-agui';
import { aguiTools, LangGraphAdapter } from 'nestjs-agui/langgraph';
import { z } from 'zod';

const State = new StateSchema({ messages: MessagesValue, city: z.string().optional() });

@AguiAgent({ name: 'planner', adapter: LangGraphAdapter, options: { stateKeys: ['city'] } })
export class PlannerAgent {
  private readonly model = new ChatOpenAI({ model: 'gpt-5' });

  private readonly graph = new StateGraph(State)
    .addNode('ask', ({ city }) => ({ city: city ?? interrupt('Which city?', { responseSchema: z.string() }) }))
    .addNode('plan', async ({ messages, city }, config) => {
      const model = this.model.bindTools(aguiTools(config));
      return { messages: [await model.invoke([['system', `Plan a day in ${city}.`], ...messages])] };
    })
    .addNode('tools', (state, config) => new ToolNode(aguiTools(config)).invoke(state, config))
    .addEdge(START, 'ask')
    .addEdge('ask', 'plan')
    .addConditionalEdges('plan', toolsCondition, ['tools', END])
    .addEdge('tools', 'plan')
    .compile();

  create() {
    return this.graph;
  }
}
