import type { ResumeEntry } from '@ag-ui/core';
import {
  asSchema,
  isStepCount,
  type ModelMessage,
  type Output,
  type Tool,
  type ToolApprovalRequestOutput,
  type ToolSet,
} from 'ai';
import {
  adapterError,
  mapTools,
  ModelMeter,
  parseArguments,
  runOptions,
  ToolLoop,
  withoutParts,
  type AgentWriter,
  type FrameworkCall,
  type JsonSchema,
  type LoopItem,
  type LoopMessage,
  type LoopReply,
  type PausedCall,
  type RunResult,
} from '../../adapter/src/index.js';
import { delegateOf, type Delegate } from './agent-tool.js';
import { runApprovedTool, stepMessages } from './internals.js';
import { meteredModel } from './metered-model.js';
import { startAgent, type Call } from './start-agent.js';
import { addModuleTools, guardTool } from './tools.js';
import { toTokenUsage, translate } from './translate.js';
import type { AiSdkAgent, Context, RunOptions, Settings } from './types.js';

export async function run(agent: AiSdkAgent, context: Context, writer: AgentWriter): Promise<RunResult<LoopItem>> {
  return new AgentLoop(agent, await runOptions(context), context, writer).run();
}

export async function runApproved(
  agent: AiSdkAgent,
  call: FrameworkCall,
  context: Context,
  writer: AgentWriter,
): Promise<unknown> {
  return new AgentLoop(agent, await runOptions(context), context, writer).runApproved(call);
}

type EndEvent = Parameters<NonNullable<Settings['onEnd']>>[0] & { output?: unknown };

type ApprovalRequest = FrameworkCall & { message?: string };

/** A subagent that waits for an approval. */
interface Suspended {
  subagentRunId?: string;
  items: LoopItem[];
}

/** Drives one agent for one run. Each subagent gets a loop of its own. */
class AgentLoop extends ToolLoop<Suspended> {
  /** The agent's tools as its `prepareCall` left them. */
  private tools: ToolSet = {};
  /** The agent's answer is more than text. */
  private typed = false;

  constructor(
    private readonly agent: AiSdkAgent,
    private readonly options: RunOptions,
    context: ToolLoop<Suspended>['context'],
    writer: AgentWriter,
  ) {
    super(context, writer);
  }

  protected async stream(messages: LoopMessage[]): Promise<LoopReply> {
    const { checkpoints } = this;
    let end: EndEvent | undefined;
    const stream = await startAgent(this.agent, this.options, {
      messages,
      abortSignal: this.writer.signal,
      adjust: (call) => this.adjust(call),
      // The promises of the SDK's result would read the whole stream a second time.
      onEnd: (event) => void (end = event),
      // The SDK ignores an error here, but the tool then finds its signal aborted.
      onToolExecutionStart: checkpoints && (({ toolCall }) => checkpoints.beforeTool(toolCall.toolCallId)),
    });
    for await (const part of stream) {
      if (checkpoints && part.type === 'tool-result' && !part.preliminary && this.tools[part.toolName]?.toModelOutput)
        await checkpoints.beforeResult(part.toolCallId, async () => (await stepMessages([part], this.tools))[0]);
      translate(part, this.writer, this.output);
      // A durable run does not wait for the step's other tools, since it may be lost during one.
      if (checkpoints && part.type === 'tool-approval-request') await this.askAtOnce(part);
    }
    if (!end) throw new Error('The AI SDK ended its stream without finishing a step.');
    const { responseMessages: added, output, stoppedBy } = end;
    if (this.typed && output === undefined && stoppedBy === 'model' && !this.output.paused)
      throw new Error("The model's answer does not fit the agent's `output`.");
    for (const call of approvalRequests(added)) await this.ask(call);
    return { messages: withoutApprovals(added), result: this.typed ? output : undefined };
  }

  protected resume(call: PausedCall<Suspended>, _answer: ResumeEntry, messages: LoopMessage[]): Promise<unknown> {
    return this.execute(call, messages, call.state);
  }

  protected execute(call: FrameworkCall, messages: LoopMessage[], suspended?: Suspended): Promise<unknown> {
    const bindTools = (tools?: ToolSet): ToolSet =>
      mapTools(tools, (tool, name) => guardTool(this.bind(tool, name, suspended)));
    return runApprovedTool(this.agent, this.options, { call, messages, signal: this.writer.signal, bindTools });
  }

  private async ask(call: ApprovalRequest): Promise<void> {
    if (this.writer.isDeferred(call.toolCallId)) return;
    const parameters = (await asSchema(this.tools[call.toolName].inputSchema).jsonSchema) as JsonSchema;
    this.askApproval({ ...call, parameters });
  }

  private async askAtOnce({ toolCall, reason, isAutomatic }: ToolApprovalRequestOutput<ToolSet>): Promise<void> {
    const { toolCallId, toolName, providerExecuted } = toolCall;
    if (isAutomatic || providerExecuted) return;
    const args = parseArguments(this.writer.calls.get(toolCallId)?.arguments);
    // Arguments that `repairToolCall` has replaced are known only at the end of the step.
    const checked = await asSchema(this.tools[toolName].inputSchema).validate?.(args);
    if (args && checked?.success !== false) await this.ask({ toolCallId, toolName, args, message: reason });
  }

  private adjust(call: Call): Partial<Call> {
    const { writer } = this;
    this.tools = mapTools(call.tools, (tool, name) =>
      guardTool(this.bind(tool, name), (error) => writer.toolFailure(error)),
    );
    this.typed = call.output !== undefined && (call.output as Output.Output).name !== 'text';
    const meter = new ModelMeter(writer);
    let calling = false;
    let earlier: ModelMessage[] = [];
    return {
      ...addModuleTools({ ...call, tools: this.tools }, this),
      stopWhen: this.limit.watch([call.stopWhen ?? isStepCount(1)].flat(), () => writer.waiting),
      prepareStep: async (step) => {
        earlier = step.responseMessages;
        const prepared = await call.prepareStep?.(step);
        return { ...prepared, model: this.forRun(meteredModel(prepared?.model ?? step.model, meter)) };
      },
      onLanguageModelCallStart: (event) => {
        // The stream does not tell of a call that `streamRetries` repeats.
        if (calling && this.output.inStep) this.output.startStep();
        calling = true;
        return call.onLanguageModelCallStart?.(event);
      },
      onLanguageModelCallEnd: (event) => {
        calling = false;
        meter.end(toTokenUsage(event));
        this.checkpoints?.noteStep(async () =>
          withoutApprovals([...earlier, ...(await stepMessages(event.content, this.tools))]),
        );
        return call.onLanguageModelCallEnd?.(event);
      },
    };
  }

  private bind(tool: Tool, toolName: string, suspended?: Suspended): Tool {
    const delegate = delegateOf(tool);
    if (!delegate) return tool;
    const execute: Tool['execute'] = (args, { toolCallId, abortSignal }) =>
      this.runSubagent(delegate, { toolCallId, toolName, args }, abortSignal, suspended);
    return { ...tool, execute } as Tool;
  }

  private async runSubagent(
    { agent, options }: Delegate,
    call: FrameworkCall,
    signal?: AbortSignal,
    suspended?: Suspended,
  ): Promise<string> {
    const place = { callId: call.toolCallId, id: suspended?.subagentRunId, signal, afterCall: true };
    const writer = this.writer.subagent(agent.id ?? call.toolName, place);
    const items = [...(suspended?.items ?? [{ role: 'user', content: (call.args as { task: string }).task }])];
    try {
      items.push(...(await new AgentLoop(agent, { options }, this.context, writer).run(items)).items);
    } catch (error) {
      const failure = this.writer.toolFailure(error);
      writer.fail(failure.message);
      throw failure;
    }
    if (writer.waiting) {
      writer.suspend();
      return this.pause(call, writer.interrupts, { subagentRunId: writer.subagentRunId, items });
    }
    writer.finish();
    return lastText(items);
  }
}

function withoutApprovals(messages: (ModelMessage | LoopMessage)[]): LoopMessage[] {
  return withoutParts(messages as LoopMessage[], (part) => part.type.startsWith('tool-approval-'));
}

/** The calls among new messages that wait for a person, with their arguments as the model wrote them. */
function approvalRequests(messages: ModelMessage[]): ApprovalRequest[] {
  const parts = messages.flatMap((m) => (m.role === 'assistant' && Array.isArray(m.content) ? m.content : []));
  const calls = parts.filter((part) => part.type === 'tool-call');
  return parts
    .filter((part) => part.type === 'tool-approval-request')
    .filter((request) => !request.isAutomatic)
    .map(({ toolCallId, reason, inputSchemaInput }) => {
      const { toolName, input, providerExecuted } = calls.findLast((call) => call.toolCallId === toolCallId)!;
      if (providerExecuted) {
        throw adapterError('unsupported_approval', `The provider runs the tool "${toolName}" itself.`);
      }
      return { toolCallId, toolName, args: inputSchemaInput ?? input, message: reason };
    });
}

function lastText(items: LoopItem[]): string {
  const { content = '' } = (items.findLast(({ role }) => role === 'assistant') ?? {}) as Partial<LoopMessage>;
  return typeof content === 'string'
    ? content
    : content.map((part) => (part.type === 'text' ? part.text : '')).join('');
}
