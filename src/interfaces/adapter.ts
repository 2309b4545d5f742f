import type { AgentCapabilities, AssistantMessage, ReasoningMessage, ToolMessage, UserMessage } from '@ag-ui/core';
import type { JsonSchema } from '../protocol/json-schema.js';
import type { ModelCallMeter } from './model-call.js';
import type { ThreadRecords } from './records.js';
import type { AguiOutput, AguiRun, ToolOutcome } from './run.js';

/**
 * Translates between the module and one framework: history and tools in, events and native items out.
 * The module repairs whatever `stream` yields, so an adapter need not close messages or keep ids unique.
 */
export interface AguiAdapter<TAgent = unknown, TItem = unknown, TOptions = unknown> {
  /** Names the framework in errors, and marks the native items that this adapter can read back. */
  readonly framework: string;
  /** `transport.streaming: false` refuses runs. `multimodal.input` decides which attachments are accepted. */
  readonly capabilities: AgentCapabilities;
  /** A run's last item holds state beside the conversation, so `context.lastItem` must outlive every cut of the history. */
  readonly keepsState?: boolean;
  /** It calls `context.checkpoint`, so its agents may be durable. */
  readonly durable?: boolean;
  /** Loads the framework. Awaited at boot for each agent, so that a missing package or a bad option stops it. */
  prepare?(options: TOptions | undefined): Promise<unknown>;
  /** `agent` is what the decorated class's `create` returned. It may be shared between runs: never change it. */
  stream(agent: TAgent, context: AdapterContext<TItem, TOptions>): AguiOutput;
  /**
   * Whether `stream` may be called again in this run, after the provider refused a prompt. `history` then ends with the
   * calls so far. Without this method, that happens only before the agent has made a call.
   */
  restartable?(agent: TAgent, context: AdapterContext<TItem, TOptions>): boolean;
  /** Runs one of the framework's own tools, after `requestApproval`. The module calls it at most once per call. */
  runApproved?(agent: TAgent, call: FrameworkCall, context: AdapterContext<TItem, TOptions>): Promise<unknown>;
}

export interface AdapterContext<TItem = unknown, TOptions = unknown> extends ModelCallMeter {
  readonly run: AguiRun;
  /** The `options` of `@AguiAgent`: the framework's run options. */
  readonly options: TOptions | undefined;
  /**
   * Everything the model should see, oldest first, the new input included. Every call has a result right after
   * its entry, except the calls of interrupts that `run.resume` answers.
   */
  readonly history: HistoryEntry<TItem>[];
  /** This agent's newest native item, also if `history` has lost it. See `keepsState`. */
  readonly lastItem?: TItem;
  /** The agent's `@AguiTool`s, the state and context tools, and this request's frontend tools. */
  readonly tools: AdapterTool[];
  /** Whether `run.context` and `run.forwardedProps` may be passed on to the agent's model or service. */
  readonly clientContext: boolean;
  /** Storage that belongs to the thread and goes with it. */
  readonly records: ThreadRecords;
  /**
   * Stores the framework's own form of this run's output, in place of any earlier call's: JSON, bytes and dates.
   * Leave out the input, and any placeholder result of a deferred call. A run that is stopped or fails keeps none.
   */
  keep(items: TItem[]): void;
  /**
   * Present if the agent is durable. Await it after each model step that has calls, once their events are emitted and
   * before any of their tools starts. If the replica is lost, `stream` is called on another, with a `history` that ends
   * with that step and a result for each call. It rejects if the run has ended, or has moved to another replica.
   */
  checkpoint?(options?: CheckpointOptions<TItem>): Promise<void>;
  /** Keeps a user message from every model on later turns, though the thread still shows it. */
  withholdInput(messageId: string): void;
  /** On later turns, every model gets `masked` in place of a tool's result with this text. The thread keeps the text. */
  maskResult(text: string, masked: string): void;
  /** Defers a call to one of the framework's own tools until a person approves it; see `runApproved`. */
  requestApproval(call: FrameworkCall & { message?: string; parameters?: JsonSchema }): void;
  /** Logs an error that a framework's own tool threw, and returns the text that model and client may see. */
  describeToolError(error: unknown): string;
  /** Calls back when the run is cut short, as by a stop, while its events still count. `run.signal` aborts after that. */
  beforeAbort(listener: () => void): void;
  /** `list` gives the ids of the messages that a later attempt must take back, such as those that a guardrail has yet to check. */
  noteUnchecked(list: () => string[]): void;
}

export interface CheckpointOptions<TItem = unknown> {
  /** What `keep` would get if the run paused here. The next attempt finds it in `history`, as that of an earlier run. */
  items?: TItem[];
  /**
   * The framework can run again what follows, as a graph does a node, so the module leaves the open calls to it. A call
   * of `context.tools` that was made before gets its recorded outcome, and is not run again.
   */
  repeats?: boolean;
  /**
   * Present while other work is under way, such as a parallel branch, so that a deploy does not hand the run over here.
   * It lists the calls that such work may make again under other ids: they too get their recorded outcomes.
   */
  inFlight?: string[];
}

/** A stretch of history. Where `items` is present, the framework should get it in place of `messages`. */
export interface HistoryEntry<TItem = unknown> {
  messages: HistoryMessage[];
  items?: TItem[];
  /** Its one message is the summary of the turns that were cut. */
  isSummary?: true;
}

/** Arguments of calls are always a JSON object. Activities, subagents and provider-run calls are left out. */
export type HistoryMessage = UserMessage | AssistantMessage | ReasoningMessage | (ToolMessage & { toolName: string });

export interface AdapterTool {
  readonly name: string;
  readonly description: string;
  readonly parameters: JsonSchema;
  /** The frontend runs it, so a call with valid arguments is always deferred. */
  readonly frontend: boolean;
  /**
   * Validates, guards and runs a call, and never rejects. `args` is the parsed value or the model's JSON text.
   * The adapter emits the call's events, and its result unless it is deferred. After a deferred call it lets
   * the step's other calls finish, then ends the stream without calling the model again.
   */
  execute(args: unknown, toolCallId: string): Promise<ToolOutcome>;
  /** Says that the agent has its own tool of this name, whose calls a client must not answer. See `toolsBeside`. */
  withhold(): void;
}

export interface FrameworkCall {
  toolCallId: string;
  toolName: string;
  /** Parsed arguments; in `runApproved`, the approver's edit if there was one. Edits need `parameters`. */
  args: unknown;
  /** JSON that the adapter needs to find the tool again. It never reaches a client. */
  data?: unknown;
}
