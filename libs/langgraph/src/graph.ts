import type { ToolCall } from '@langchain/core/messages';
import type { StructuredToolInterface } from '@langchain/core/tools';
import type { BaseChannel, Pregel } from '@langchain/langgraph';
import type { RunTools } from './run-tools.js';
import type { LangGraphAgent } from './types.js';

export type Graph = Pregel<never, Record<string, BaseChannel>>;

/** The parts of LangChain's `ReactAgent` in use. Apps with hand-built graphs need not install that package. */
interface ReactAgent {
  graph: Graph;
  options: { tools?: StructuredToolInterface[]; middleware?: { tools?: StructuredToolInterface[] }[] };
  withConfig(config: object): ReactAgent;
  stream: Graph['stream'];
}

export interface Runnable {
  graph: Graph;
  stream(input: unknown, options: object): Promise<AsyncIterable<[mode: string, payload: Record<string, unknown>]>>;
  /** Known for `createAgent` only. */
  modelNode?: string;
  tools?: StructuredToolInterface[];
}

export function runnableOf(created: LangGraphAgent, tools: RunTools): Runnable {
  const isGraph = (value: unknown): value is Graph => (value as Partial<Graph> | undefined)?.lg_is_pregel === true;
  const agent = created as ReactAgent | undefined;
  const graph = isGraph(created) ? created : agent?.graph;
  if (!isGraph(graph)) throw new Error('create() must return a compiled graph, or the result of createAgent().');
  if (graph.checkpointer === false) throw new Error('A graph compiled with checkpointer: false cannot keep a thread.');
  if (graph === created) return { graph, stream: graph.stream.bind(graph) as Runnable['stream'] };

  const equipped = equip(agent!, tools);
  const stream = equipped.stream.bind(equipped) as Runnable['stream'];
  return { graph: equipped.graph, stream, modelNode: 'model_request', tools: agent!.options.tools };
}

/** `withConfig` builds a new agent from `options` and, unlike `createAgent`, keeps the earlier one's config. */
function equip(agent: ReactAgent, tools: RunTools): ReactAgent {
  const { options } = agent;
  const guard = {
    name: 'AguiMiddleware',
    wrapToolCall: (request: { toolCall: ToolCall }, handler: (request: unknown) => unknown) =>
      tools.guard(request.toolCall, () => handler(request)),
  };
  const template = Object.assign(agent.withConfig({}), {
    options: {
      ...options,
      tools: tools.beside(
        options.tools ?? [],
        options.middleware?.flatMap((each) => each.tools ?? []),
      ),
      middleware: [guard, ...(options.middleware ?? [])],
    },
  });
  // An agent that lists any middleware feeds its whole state back in as input. The guard must not cause that.
  return Object.assign(template.withConfig({}), { options });
}
