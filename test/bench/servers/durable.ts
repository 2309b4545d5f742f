// Our side of the comparison with Mastra's server and Aegra.
import type { Type } from '@nestjs/common';
import { AguiAgent, type AguiAdapter } from 'nestjs-agui';
import { LangGraphAdapter } from 'nestjs-agui/langgraph';
import { MastraAdapter } from 'nestjs-agui/mastra';
import { AguiWorkersModule } from 'nestjs-agui/workers';
import { serve } from './serve.js';

const { FRAMEWORK, PROVIDER, DURABLE } = process.env;
const durable = Boolean(DURABLE);
const { adapter, agent }: { adapter: Type<AguiAdapter<any, any, any>>; agent: object } =
  FRAMEWORK === 'Mastra'
    ? { adapter: MastraAdapter, agent: (await import('./mastra-agent.js')).createAgent(PROVIDER) }
    : { adapter: LangGraphAdapter, agent: (await import('./graph.js')).createGraph(PROVIDER!) };

@AguiAgent({ name: 'scripted', adapter, durable })
class FrameworkAgent {
  create() {
    return agent;
  }
}

await serve({
  imports: durable ? [AguiWorkersModule.forRoot({ loadUser: (user) => user })] : [],
  providers: [FrameworkAgent],
});
