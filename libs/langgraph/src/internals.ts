import type { Serialized } from '@langchain/core/load/serializable';
import type { ToolCall } from '@langchain/core/messages';
import type { StructuredToolInterface } from '@langchain/core/tools';
import type { BaseChannel, BaseCheckpointSaver, Pregel } from '@langchain/langgraph';
import type { LangGraphAgent } from './types.js';

// What LangGraph and LangChain do not document. The peer ranges are pinned for its sake, and internals.spec.ts fails
// when it changes.

export type Graph = Pregel<never, Record<string, BaseChannel>>;

/** The parts of LangChain's `ReactAgent` in use. Apps with hand-built graphs need not install that package. */
interface ReactAgent {
  graph: Graph;
  options: { tools?: StructuredToolInterface[]; middleware?: { tools?: StructuredToolInterface[] }[] };
  withConfig(config: object): ReactAgent;
  stream: Graph['stream'];
}

/** What an agent needs of the run's tools. */
interface InjectedTools {
  beside(own: StructuredToolInterface[], alsoOwn?: StructuredToolInterface[]): StructuredToolInterface[];
  guard(call: ToolCall, invoke: () => unknown): Promise<unknown>;
}

export interface Runnable {
  graph: Graph;
  stream(input: unknown, options: object): Promise<AsyncIterable<[mode: string, payload: Record<string, unknown>]>>;
  /** Known for `createAgent` only. */
  modelNode?: string;
  tools?: StructuredToolInterface[];
}

export function runnableOf(created: LangGraphAgent, tools: InjectedTools): Runnable {
  const isGraph = (value: unknown): value is Graph => (value as Partial<Graph> | undefined)?.lg_is_pregel === true;
  const agent = created as ReactAgent | undefined;
  const graph = isGraph(created) ? created : agent?.graph;
  if (!isGraph(graph)) throw new Error('create() must return a compiled graph, or the result of createAgent().');
  if (graph.checkpointer === false) throw new Error('A graph compiled with checkpointer: false cannot keep a thread.');
  if (graph === created) return { graph, stream: graph.stream.bind(graph) as Runnable['stream'] };

  const copy = withTools(agent!, tools);
  const stream = copy.stream.bind(copy) as Runnable['stream'];
  return { graph: copy.graph, stream, modelNode: 'model_request', tools: agent!.options.tools };
}

/** `withConfig` builds a new agent from `options` and, unlike `createAgent`, keeps the earlier one's config. */
function withTools(agent: ReactAgent, tools: InjectedTools): ReactAgent {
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

/** The `configurable` entry with which LangGraph lends a checkpointer to a subgraph. It has no public counterpart. */
export const lendCheckpointer = (saver: BaseCheckpointSaver): object => ({ __pregel_checkpointer: saver });

export const isGraphRun = ({ id }: Serialized): boolean => id[0] === 'langgraph' && id[1] === 'pregel';

export const hasReducer = ({ lc_graph_name: kind }: BaseChannel): boolean =>
  kind === 'BinaryOperatorAggregate' || kind === 'DeltaChannel';

/** What a tool threw, without the errors that `createAgent` wraps it in. */
export function originalError(error: unknown): unknown {
  const { '~brand': brand, toolError, cause } = (error ?? {}) as Record<string, unknown>;
  return brand === 'MiddlewareError' || brand === 'ToolInvocationError' ? originalError(toolError ?? cause) : error;
}
