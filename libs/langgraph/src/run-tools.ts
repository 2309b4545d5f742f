import { createHash } from 'node:crypto';
import { ToolMessage, type ToolCall } from '@langchain/core/messages';
import type { RunnableConfig } from '@langchain/core/runnables';
import { DynamicStructuredTool, ToolInputParsingException, type StructuredToolInterface } from '@langchain/core/tools';
import { GraphInterrupt, isCommand, isGraphBubbleUp, type Command } from '@langchain/langgraph';
import {
  BROKEN_ARGUMENTS,
  MISSING_RESULTS,
  parseArguments,
  ToolFailure,
  toolsBeside,
  type AdapterTool,
  type AgentWriter,
} from '../../adapter/src/index.js';
import type { Durability } from './durability.js';
import { originalError } from './internals.js';
import { resultIn, toToolMessage } from './messages.js';
import { messagesIn } from './node-messages.js';
import type { LangGraphContext } from './types.js';

/** The value of the interrupt with which a deferred call pauses the graph. */
export const DEFERRED = 'agui:deferred';

type Invoke = (call: ToolCall, config?: RunnableConfig) => Promise<unknown>;

/** The same tool to a model, with another `invoke`. The original, which runs share, stays as it is. */
const withInvoke = (tool: StructuredToolInterface, invoke: Invoke): StructuredToolInterface =>
  Object.create(tool, { invoke: { value: invoke } }) as StructuredToolInterface;

const declare = (name: string, description: string, schema: object): StructuredToolInterface =>
  new DynamicStructuredTool({ name, description, schema, func: () => Promise.resolve('') });

const resultOf = ({ id = '', name }: ToolCall, content: string, failed: boolean): ToolMessage =>
  new ToolMessage({ tool_call_id: id, name, content, status: failed ? 'error' : 'success' });

/** The run's tools in LangChain's form, and the rules that every call in the graph goes through. */
export class RunTools {
  /** By call id. A `Command` holds more than the call's stored result, and is lost if its node pauses. */
  readonly commands = new Map<string, Command>();
  /** Present if the run is durable. */
  durability?: Durability;
  readonly moduleTools = new Set<string>();
  private readonly executions: Promise<unknown>[] = [];

  constructor(
    private readonly context: LangGraphContext,
    private readonly writer: AgentWriter,
  ) {}

  /** `own`, then the run's tools. */
  beside(own: StructuredToolInterface[], alsoOwn: StructuredToolInterface[] = []): StructuredToolInterface[] {
    const taken = new Set([...own, ...alsoOwn].map(({ name }) => name));
    const added = toolsBeside(this.context.tools, (name) => taken.has(name)).map((tool) =>
      withInvoke(declare(tool.name, tool.description, tool.parameters), (call, config) =>
        this.execute(tool, call, config),
      ),
    );
    for (const name of taken) this.moduleTools.delete(name);
    for (const { name } of added) this.moduleTools.add(name);
    return [...own, ...added];
  }

  forNode(own: StructuredToolInterface[]): StructuredToolInterface[] {
    const tools = this.beside(own);
    // A frontend may answer a call without offering its tool again. The node still has to find one.
    for (const [id, { name }] of this.writer.calls) {
      if (tools.some((tool) => tool.name === name) || !this.storedResult(id)) continue;
      tools.push(declare(name, '', { type: 'object' }));
    }
    return tools.map((tool) =>
      withInvoke(tool, (call, config) => {
        const invoke = (): Promise<unknown> => tool.invoke(call, config);
        return call.type === 'tool_call' ? this.guard(call, invoke) : invoke();
      }),
    );
  }

  /** Answers a call that an earlier run settled, since a paused node starts again from its top. Else runs it. */
  async guard<T>(call: ToolCall, invoke: () => T | Promise<T>): Promise<T | ToolMessage> {
    const result = this.storedResult(call.id ?? '');
    if (result) return (this.commands.get(result.tool_call_id) as T | undefined) ?? result;
    this.commands.delete(call.id ?? '');
    const attempt = (): Promise<T | ToolMessage> => this.attempt(call, invoke);
    // The module keeps its own record of the calls to its tools.
    const execution =
      this.durability && call.id && !this.moduleTools.has(call.name)
        ? this.durability.once(call.id, attempt)
        : attempt();
    this.executions.push(execution);
    return execution;
  }

  /** A call that pauses its node leaves the calls beside it running. */
  async settled(): Promise<void> {
    await Promise.allSettled(this.executions);
  }

  /** The text that model and client may see of a tool's error. */
  describe(error: unknown, toolCallId?: string): string {
    const cause = originalError(error);
    const safe = cause instanceof ToolInputParsingException ? new ToolFailure(cause.message) : cause;
    return this.writer.toolFailure(safe, toolCallId).message;
  }

  /** Sends the result of a call that the graph's state still lacks. */
  report({ tool_call_id: id, text, status }: ToolMessage, failure?: string): void {
    if (this.writer.calls.has(id))
      this.writer.result(id, failure ?? text, failure || status === 'error' ? 'failed' : 'done');
  }

  private async attempt<T>(call: ToolCall, invoke: () => T | Promise<T>): Promise<T | ToolMessage> {
    // LangChain completes JSON that was cut short, and nothing may run on such a guess.
    const argsText = this.writer.calls.get(call.id ?? '')?.arguments;
    let result: T | ToolMessage;
    try {
      result = argsText && !parseArguments(argsText) ? resultOf(call, BROKEN_ARGUMENTS, true) : await invoke();
    } catch (error) {
      if (isGraphBubbleUp(error as Error) || this.context.run.signal.aborted) throw error;
      result = resultOf(call, this.describe(error), true);
    }
    if (isCommand(result) && call.id) this.commands.set(call.id, result);
    for (const message of messagesIn(result)) {
      if (ToolMessage.isInstance(message) && message.tool_call_id === call.id) this.report(message);
    }
    return result;
  }

  private storedResult(toolCallId: string): ToolMessage | undefined {
    const call = this.writer.calls.get(toolCallId);
    if (!call || call.reply) return undefined;
    if (this.durability?.work.wasLost(toolCallId))
      return resultOf({ id: toolCallId, name: call.name, args: {} }, MISSING_RESULTS.unknown, true);
    const { history, run } = this.context;
    const stored =
      resultIn(
        history.flatMap(({ messages }) => messages),
        toolCallId,
      ) ??
      resultIn(
        run.messages.filter(({ subagentRunId }) => subagentRunId),
        toolCallId,
      );
    if (!stored) return undefined;
    call.phase = 'answered';
    return toToolMessage(stored, call.name);
  }

  private async execute(tool: AdapterTool, call: ToolCall, config?: RunnableConfig): Promise<ToolMessage> {
    if (call.type !== 'tool_call' || !call.id) throw new Error(`Invoke ${tool.name} with a model's tool call.`);
    const { id: callId } = call;
    let result: ToolMessage | undefined;
    const func = async (): Promise<unknown> => {
      const outcome = await tool.execute(call.args, callId);
      if (outcome.status !== 'deferred') result = resultOf(call, outcome.content, outcome.status === 'failed');
      return result ?? DEFERRED;
    };
    // As a LangChain tool, so that callbacks hear of it. The module checks the arguments.
    await new DynamicStructuredTool({ name: tool.name, description: '', schema: {}, func }).invoke(call, config);
    if (result) return result;
    // Not `interrupt()`: it numbers a task's interrupts, and this one would take the place of the graph's own.
    const id = createHash('sha256').update(call.id).digest('hex').slice(0, 32);
    throw new GraphInterrupt([{ id, value: DEFERRED }]);
  }
}
