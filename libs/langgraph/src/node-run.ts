import { AIMessage, ToolMessage, type BaseMessage } from '@langchain/core/messages';
import { parseArguments, type AgentWriter, type ReplyWriter } from '../../adapter/src/index.js';
import { isBookkeeping } from './internals.js';
import { messagesIn } from './node-messages.js';
import { ModelCall } from './replies/model-call.js';
import { isPaused } from './replies/pause-turn.js';
import { ReplyReader } from './replies/reply-reader.js';
import type { Rewrites } from './rewrites.js';
import type { RunTools } from './run-tools.js';

export const NO_RESULT = 'The graph recorded no result for this call.';

interface NodeStart {
  name: string;
  /** The same for every attempt at one step of the node. */
  task: string;
  inputs: unknown;
  writer: AgentWriter;
  /** The member of a team that the node belongs to. */
  speaker?: string;
}

/** One run of a node: what its models say, and how much of that it hands to the graph. */
export class NodeRun {
  /** The calls whose replies clients see. */
  private calls: ModelCall[] = [];
  /** The tool calls that it has started. */
  readonly toolCallIds: string[] = [];
  runningTools = 0;
  readonly name: string;
  readonly task: string;
  readonly inputs: unknown;
  /** The messages in `inputs`. */
  readonly given: BaseMessage[];
  readonly writer: AgentWriter;
  private readonly speaker?: string;

  constructor({ name, task, inputs, writer, speaker }: NodeStart) {
    this.name = name;
    this.task = task;
    this.inputs = inputs;
    this.given = messagesIn(inputs);
    this.writer = writer;
    this.speaker = speaker;
  }

  /** The same for every run of this node by this agent. */
  get key(): string {
    return [this.writer.subagentRunId, this.speaker, this.name].join('|');
  }

  /** A model that a tool calls is not the agent. Not every kind of tool is the parent of what it calls, so this counts. */
  get speaks(): boolean {
    return this.runningTools === 0;
  }

  get replies(): ReplyWriter[] {
    return this.calls.flatMap(({ reader }) => reader?.reply ?? []);
  }

  get lastCall(): ModelCall | undefined {
    return this.calls.at(-1);
  }

  beginModelCall(): ModelCall {
    // What follows a pause is the rest of the same reply.
    const paused = isPaused(this.lastCall?.message) ? this.calls.pop() : undefined;
    this.withdraw(this.calls.filter(({ error }) => error));
    const reader = paused?.reader ?? new ReplyReader(this.writer.newReply(this.speaker), this.writer);
    this.calls.push(new ModelCall(reader));
    return this.lastCall!;
  }

  /** Takes back the replies of an attempt that the graph has given up. */
  withdraw(calls = this.calls): void {
    for (const { reader } of calls)
      for (const id of reader ? this.writer.discard(reader.reply) : []) this.writer.calls.delete(id);
    this.calls = this.calls.filter((call) => !calls.includes(call));
  }

  /** Shows the `fresh` messages, which were not streamed, in place of the streamed replies that the node left out. */
  end(returned: BaseMessage[], fresh: BaseMessage[], rewrites: Rewrites, tools: RunTools): void {
    const written = fresh.filter((message) => !isBookkeeping(message));
    const leftOut = this.calls.filter(({ message }) => !message || !returned.some(({ id }) => id === message.id));
    // A node that adds no reply may have stored its model's text under another key, so that text stays.
    const replied = leftOut.length < this.calls.length || written.some((message) => AIMessage.isInstance(message));
    for (const message of written) {
      if (AIMessage.isInstance(message)) {
        const streamed = leftOut.pop()?.reader;
        const reader = streamed ?? new ReplyReader(this.writer.newReply(this.speaker), this.writer);
        if (streamed) {
          streamed.replace(message);
          streamed.endCalls(message);
        } else reader.end(message);
        rewrites.track(message, reader);
      } else if (ToolMessage.isInstance(message)) {
        tools.report(message, this.writer.failures.get(message.tool_call_id));
        this.writer.calls.delete(message.tool_call_id);
      }
    }
    if (replied) for (const { reader } of leftOut) reader?.reply.withdraw();
    this.closeCalls(returned);
  }

  /** Closes the calls that the graph's state does not get, such as those of `withStructuredOutput`. */
  private closeCalls(returned: BaseMessage[]): void {
    for (const [id, call] of this.writer.calls) {
      if (!call.reply || !this.calls.some(({ reader }) => reader?.reply === call.reply)) continue;
      if (returned.some((each) => AIMessage.isInstance(each) && each.tool_calls?.some((kept) => kept.id === id)))
        continue;
      // Broken arguments stay open. The module then drops this run's checkpoint, which a provider might refuse.
      if (!parseArguments(call.arguments)) continue;
      this.writer.result(id, NO_RESULT);
      this.writer.calls.delete(id);
    }
  }
}
