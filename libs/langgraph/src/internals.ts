import type { Serialized } from '@langchain/core/load/serializable';
import type { AIMessageChunk, BaseMessage, ToolCall } from '@langchain/core/messages';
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
  toolsNode?: string;
  tools?: StructuredToolInterface[];
}

export function runnableOf(created: LangGraphAgent, tools: InjectedTools, wrapModelCall?: unknown): Runnable {
  const isGraph = (value: unknown): value is Graph => (value as Partial<Graph> | undefined)?.lg_is_pregel === true;
  const agent = created as ReactAgent | undefined;
  const graph = isGraph(created) ? created : agent?.graph;
  if (!isGraph(graph)) throw new Error('create() must return a compiled graph, or the result of createAgent().');
  if (graph.checkpointer === false) throw new Error('A graph compiled with checkpointer: false cannot keep a thread.');
  if (graph === created) return { graph, stream: graph.stream.bind(graph) as Runnable['stream'] };

  const copy = withTools(agent!, tools, wrapModelCall);
  const stream = copy.stream.bind(copy) as Runnable['stream'];
  return { graph: copy.graph, stream, modelNode: 'model_request', toolsNode: 'tools', tools: agent!.options.tools };
}

/** `withConfig` builds a new agent from `options` and, unlike `createAgent`, keeps the earlier one's config. */
function withTools(agent: ReactAgent, tools: InjectedTools, wrapModelCall: unknown): ReactAgent {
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
      middleware: [guard, ...(options.middleware ?? []), { name: 'AguiModelMiddleware', wrapModelCall }],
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

/** What a tool or a middleware threw, without the errors that `createAgent` wraps it in. */
export function originalError(error: unknown): unknown {
  const { '~brand': brand, toolError, cause } = (error ?? {}) as Record<string, unknown>;
  return brand === 'MiddlewareError' || brand === 'ToolInvocationError' ? originalError(toolError ?? cause) : error;
}

/** The results of Claude's server tools that `@langchain/anthropic` sends back. It drops the others. */
export const RETURNED_RESULTS =
  /^(web_search|bash_code_execution|text_editor_code_execution|tool_search\w*)_tool_result$/;

/** The server tools whose results it also reads from a stream. */
export const STREAMED_SERVER_TOOLS = /^(web_search|tool_search)/;

/** Where a response has several messages, `@langchain/openai` begins each with a `phase`, or with an empty chunk. */
export function startsMessage({
  content,
  additional_kwargs: extra,
  response_metadata: metadata,
}: AIMessageChunk): boolean {
  if (typeof content === 'string' || metadata.model_provider !== 'openai') return false;
  return content.length > 0 ? 'phase' in content[0] : Object.keys(extra).length === 0;
}

/** `summarizationMiddleware` gives its summary the id of the first message that it replaces. */
export const isGraphSummary = (message: BaseMessage): boolean =>
  message.additional_kwargs.lc_source === 'summarization';

/** What `toolStrategy` and `createSupervisor` add to the state for the model's sake. */
export function isBookkeeping(message: BaseMessage): boolean {
  const { tool_calls: calls } = message as { tool_calls?: ToolCall[] };
  const made = message.type === 'ai' && !Reflect.has(message.response_metadata, 'model_provider');
  return (
    made &&
    (message.text.startsWith('Returning structured response: ') ||
      (calls?.[0]?.name ?? '').startsWith('transfer_back_to_'))
  );
}

/** `modelRetryMiddleware` gives up by default with the provider's raw error as the answer. */
export const isRetryFailure = ({ text }: BaseMessage): boolean =>
  /^Model call failed after \d+ attempts? with /.test(text);

/** A limit on calls or steps can end an agent with a message, as if it had answered. */
export function endsAtLimit(node: string, output: unknown, written: BaseMessage[]): boolean {
  if (/^(Model|Tool)CallLimitMiddleware/.test(node))
    return (output as { jumpTo?: string } | undefined)?.jumpTo === 'end';
  return written.some(({ type, text }) => type === 'ai' && text === 'Sorry, need more steps to process this request.');
}

export function isLimitError(error: unknown): boolean {
  const { name, lc_error_code: code } = (error ?? {}) as { name?: string; lc_error_code?: string };
  return code === 'GRAPH_RECURSION_LIMIT' || /^(ModelCallLimitMiddleware|ToolCallLimitExceeded)Error$/.test(name ?? '');
}

/** What `piiMiddleware` found, if this is the error with which it blocks. */
export function piiMatches(error: unknown): string[] | undefined {
  const { name, matches } = (error ?? {}) as { name?: string; matches?: { text: string }[] };
  return name === 'PIIDetectionError' ? matches?.map(({ text }) => text) : undefined;
}

/** The custom event with which `@langchain/google` reports each chunk as Gemini sent it. */
export const isGeminiChunk = (event: string): boolean => event.startsWith('google-chunk-');
