import type { ResumeEntry } from '@ag-ui/core';
import type { AgentMemoryOption } from '@mastra/core/agent';
import type { MessageListInput } from '@mastra/core/agent/message-list';
import { RequestContext } from '@mastra/core/request-context';
import type { ChunkType } from '@mastra/core/stream';
import { isValidationError } from '@mastra/core/tools';
import { AguiRunError } from '../../../src/index.js';
import {
  adapterError,
  approvalDecision,
  outputValue,
  PLACEHOLDER,
  runOptions,
  ToolLoop,
  unansweredInput,
  withoutParts,
  type AgentWriter,
  type FrameworkCall,
  type LoopItem,
  type LoopMessage,
  type LoopReply,
  type PausedCall,
  type RunResult,
  type StopCondition,
} from '../../adapter/src/index.js';
import { failureIn, isBlock } from './endings.js';
import { displayedOutput, isBuiltTool, restoreSnapshots, undisplayedResult, type ExecuteOptions } from './internals.js';
import { workingMemoryOf } from './memory.js';
import { NewMessages } from './new-messages.js';
import { checksAfterStreaming, checksResult, keepInput } from './processors.js';
import { hookSubagents } from './subagent-tools.js';
import { executeOrPause, type Suspension } from './suspensions.js';
import { Toolbox } from './toolbox.js';
import { Translator } from './translator.js';
import type { Context, MastraAgent, RunOptions } from './types.js';
import { usageProcessor } from './usage.js';

/** Mastra's own limit, which any `stopWhen` would switch off. */
const DEFAULT_MAX_STEPS = 5;

const WAITING = 'A tool call waits for an answer.';

type Step = { finishReason?: string };
type LoopOptions = RunOptions & { requestContext: RequestContext; memory?: AgentMemoryOption };

export async function run(agent: MastraAgent, context: Context, writer: AgentWriter): Promise<RunResult<LoopItem>> {
  return new AgentLoop(agent, await optionsOf(agent, context), context, writer).run();
}

export async function runApproved(
  agent: MastraAgent,
  call: FrameworkCall,
  context: Context,
  writer: AgentWriter,
): Promise<unknown> {
  return new AgentLoop(agent, await optionsOf(agent, context), context, writer).runApproved(call);
}

async function optionsOf(agent: MastraAgent, context: Context): Promise<LoopOptions> {
  if (typeof agent?.getToolsForExecution !== 'function') {
    throw new TypeError('MastraAdapter needs an Agent from "@mastra/core/agent".');
  }
  const given = await runOptions(context);
  const defaults = (await agent.getDefaultOptions({ requestContext: given.requestContext })) as RunOptions;
  if ('memory' in defaults && defaults.memory) {
    throw new TypeError('Remove `memory` from the defaultOptions of this agent: the module keeps its history.');
  }
  // A copy, because Mastra writes to it and the options may be shared between runs.
  const requestContext = new RequestContext((given.requestContext ?? defaults.requestContext)?.entries());
  return { ...defaults, ...given, requestContext, memory: await workingMemoryOf(agent, context.run, requestContext) };
}

function approvalData(answer: ResumeEntry): { approved: boolean; reason?: string } {
  const decision = approvalDecision(answer);
  return decision.approved ? { approved: true } : { approved: false, reason: decision.reason };
}

/** `maxSteps` as a stop condition. Mastra does not count the steps that it repeats. */
function stepCount(limit = Infinity): StopCondition<Step> {
  return ({ steps }) => steps.filter(({ finishReason }) => finishReason !== 'retry').length >= limit;
}

/** Drives one agent for one run. */
class AgentLoop extends ToolLoop<Suspension> {
  private readonly toolbox: Toolbox;
  private readonly translator = new Translator(this.writer, (id) => this.interruptsOf(id), this.output);
  /** The run's input, until it has passed the input processors. */
  private unchecked = unansweredInput(this.context.run.messages);

  constructor(
    private readonly agent: MastraAgent,
    private readonly options: LoopOptions,
    context: Context,
    writer: AgentWriter,
  ) {
    super(context, writer);
    this.toolbox = new Toolbox(agent, this, options.requireToolApproval);
    hookSubagents(agent, options.requestContext, {
      processor: () => usageProcessor(writer),
      tools: async (subagent, tools, requestContext) => {
        const defaults = (await subagent.getDefaultOptions({ requestContext })) as RunOptions;
        if (await checksAfterStreaming(subagent, requestContext, defaults))
          writer.noteUnchecked(() => this.translator.uncheckedOfSubagents());
        return this.toolbox.superviseSubagent(tools);
      },
    });
  }

  protected async stream(messages: LoopMessage[]): Promise<LoopReply> {
    const { agent, options, writer, translator } = this;
    const { requestContext, stopWhen } = options;
    const processors = options.inputProcessors ?? (await agent.listConfiguredInputProcessors(requestContext));
    const checked = await checksAfterStreaming(agent, requestContext, options);
    // A step is stored after its own checks, but those of the result come only at the end.
    const checkedLast = this.checkpoints && (await checksResult(agent, requestContext, options));
    let stored: LoopMessage[] = [];
    if (checked) writer.noteUnchecked(() => translator.unchecked(stored));
    const maxSteps = options.maxSteps ?? (stopWhen ? undefined : DEFAULT_MAX_STEPS);
    const conditions = [stepCount(maxSteps), stopWhen ?? []].flat() as StopCondition<Step>[];
    const newMessages = new NewMessages();
    let failure: unknown;

    const output = await agent.stream(messages as MessageListInput, {
      ...(options as Omit<LoopOptions, 'structuredOutput'>),
      autoResumeSuspendedTools: false,
      ...(this.checkpoints && { eagerToolExecution: false }),
      abortSignal: writer.signal,
      maxSteps,
      stopWhen: this.limit.watch(conditions, () => writer.waiting || failure !== undefined),
      inputProcessors: [...processors, usageProcessor(writer)],
      prepareStep: (step) => {
        keepInput(this.unchecked.splice(0), messages, step.messageList.get.all.db(), writer);
        newMessages.mark(step.messageList);
        this.checkpoints?.noteStep(() => {
          const added = newMessages.read(step.messageList);
          return (stored = checkedLast ? withoutParts(added, ({ type }) => type === 'text') : added);
        });
        return this.prepareStep(step);
      },
    });
    // A failed run is read to its end, since the output processors come last.
    for await (const chunk of output.fullStream as AsyncIterable<ChunkType>) {
      if (chunk.type === 'tripwire' && chunk.payload.reason === WAITING) continue;
      this.refuse(chunk);
      if (this.checkpoints && chunk.type === 'tool-result') {
        const forModel = undisplayedResult(chunk);
        if (forModel) await this.checkpoints.beforeResult(chunk.payload.toolCallId, () => forModel);
      }
      translator.translate(chunk);
      if (isBlock(chunk)) {
        for (const { id } of this.unchecked.splice(0)) writer.reviseInput(id);
        failure = failureIn(chunk);
      }
      failure ??= failureIn(chunk);
    }
    const added = newMessages.read(output.messageList);
    if (checked) translator.keep(added);
    if (failure) throw failure;
    const answered = options.structuredOutput && !writer.waiting;
    return { messages: added, result: answered ? await output.object : undefined };
  }

  protected async resume(
    pause: PausedCall<Suspension>,
    answer: ResumeEntry,
    messages: LoopMessage[],
  ): Promise<unknown> {
    const { payload, runId, approval, snapshots } = pause.state;
    if (!approval && answer.status !== 'resolved') return 'The user did not answer.';
    await restoreSnapshots(this.agent, snapshots);
    const resumeData: unknown = approval ? approvalData(answer) : (answer.payload ?? {});
    return this.execute(pause, messages, { resumeData, suspendPayload: payload, suspendedToolRunId: runId });
  }

  /** Runs one call outside Mastra's loop, and returns what the model should see of its result. */
  protected async execute(
    call: FrameworkCall,
    messages: LoopMessage[],
    resume?: Partial<ExecuteOptions>,
  ): Promise<unknown> {
    const { agent, writer, translator } = this;
    const { toolCallId, toolName } = call;
    const { requestContext, toolsets, hooks, delegation, actor, memory } = this.options;
    const scope = { requestContext, toolsets, hooks, delegation, memory };
    const tool: unknown = (await agent.getToolsForExecution(scope))[toolName];
    if (!isBuiltTool(tool)) throw new Error(`The agent no longer has the tool "${toolName}".`);
    const outputWriter = async (chunk: ChunkType): Promise<void> => translator.translate(chunk);
    const options = {
      toolCallId,
      messages,
      abortSignal: writer.signal,
      requestContext,
      actor,
      outputWriter,
      ...resume,
    };
    const output = await executeOrPause(agent, this, tool, call, options).catch((error: unknown) => {
      translator.endSubagent(toolCallId, 'The subagent failed.');
      throw error;
    });
    translator.endSubagent(toolCallId);
    if (output === PLACEHOLDER) return output;
    if (isValidationError(output)) throw new AguiRunError('invalid_arguments', output.message);
    await tool.onOutput?.({ toolCallId, toolName, output });
    const policy =
      this.options.transform ?? agent.getToolPayloadTransform() ?? agent.getMastraInstance()?.getToolPayloadTransform();
    const displayed = await displayedOutput(tool, call, output, policy);
    // Clients get only a call's first result, so the one that is returned below reaches the model alone.
    if (displayed) writer.result(toolCallId, displayed.value);
    const forModel = (await tool.toModelOutput?.(output)) as { type: string } | undefined;
    return forModel ? outputValue(forModel) : output;
  }

  private readonly prepareStep: NonNullable<RunOptions['prepareStep']> = async (step) => {
    // Hooks such as `onIterationComplete` can overrule `stopWhen`.
    if (this.writer.waiting) step.abort(WAITING);
    // Within one message, Mastra takes calls with the same id for one, and some servers reuse ids in each reply.
    const messageId = step.stepNumber > 0 ? step.rotateResponseMessageId?.() : step.messageId;
    const added = this.toolbox.moduleTools(step.tools ?? {});
    const tools = { ...step.tools, ...added };
    const activeTools = step.activeTools && [...step.activeTools, ...Object.keys(added)];
    const prepared = (await this.options.prepareStep?.({ ...step, messageId, tools, activeTools })) || {};
    const model = this.forRun(prepared.model ?? step.model);
    return { messageId, activeTools, ...prepared, tools: this.toolbox.supervise(prepared.tools ?? tools), model };
  };

  /** Throws if the run cannot go on after this chunk. */
  private refuse(chunk: ChunkType): void {
    if (chunk.type === 'abort') throw this.writer.signal.reason ?? new Error('Mastra aborted the run.');
    if (chunk.type !== 'tool-call-approval' && chunk.type !== 'tool-call-suspended') return;
    throw adapterError(
      'unsupported_approval',
      `The tool "${chunk.payload.toolName}" cannot pause: a processor or prepareStep added it.`,
    );
  }
}
