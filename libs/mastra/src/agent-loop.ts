import type { ResumeEntry } from '@ag-ui/core';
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
  type AgentWriter,
  type FrameworkCall,
  type LoopItem,
  type LoopMessage,
  type PausedCall,
  type RunResult,
} from '../../adapter/src/index.js';
import { displayedOutput, isBuiltTool, restoreSnapshots, type ExecuteOptions } from './internals.js';
import { NewMessages } from './new-messages.js';
import { executeOrPause, type Suspension } from './suspensions.js';
import { Toolbox } from './toolbox.js';
import { Translator } from './translator.js';
import type { Context, MastraAgent, RunOptions } from './types.js';
import { usageProcessor } from './usage.js';

/** Mastra's own limit, which any `stopWhen` would switch off. */
const DEFAULT_MAX_STEPS = 5;

export async function run(agent: MastraAgent, context: Context, writer: AgentWriter): Promise<RunResult<LoopItem>> {
  return { items: await new AgentLoop(agent, await optionsOf(agent, context), context, writer).run() };
}

export async function runApproved(
  agent: MastraAgent,
  call: FrameworkCall,
  context: Context,
  writer: AgentWriter,
): Promise<unknown> {
  return new AgentLoop(agent, await optionsOf(agent, context), context, writer).runApproved(call);
}

async function optionsOf(agent: MastraAgent, context: Context): Promise<RunOptions> {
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
  return { ...defaults, ...given, requestContext };
}

function approvalData(answer: ResumeEntry): { approved: boolean; reason?: string } {
  const decision = approvalDecision(answer);
  return decision.approved ? { approved: true } : { approved: false, reason: decision.reason };
}

/** Drives one agent for one run. */
class AgentLoop extends ToolLoop<Suspension> {
  private readonly toolbox: Toolbox;
  private readonly translator = new Translator(this.writer, (id) => this.interruptsOf(id));
  private readonly newMessages = new NewMessages();

  constructor(
    private readonly agent: MastraAgent,
    private readonly options: RunOptions,
    context: Context,
    writer: AgentWriter,
  ) {
    super(context, writer);
    this.toolbox = new Toolbox(agent, this, options.requireToolApproval);
  }

  protected async stream(messages: LoopMessage[]): Promise<LoopMessage[]> {
    const { agent, options, writer } = this;
    const processors = options.inputProcessors ?? (await agent.listConfiguredInputProcessors(options.requestContext));
    const output = await agent.stream(messages as MessageListInput, {
      ...options,
      autoResumeSuspendedTools: false,
      abortSignal: writer.signal,
      maxSteps: options.maxSteps ?? (options.stopWhen ? undefined : DEFAULT_MAX_STEPS),
      stopWhen: [() => writer.waiting, ...[options.stopWhen ?? []].flat()],
      inputProcessors: [...processors, usageProcessor((usage) => writer.addUsage(usage))],
      prepareStep: this.prepareStep,
    });
    for await (const chunk of output.fullStream as AsyncIterable<ChunkType>) {
      this.check(chunk);
      this.translator.translate(chunk);
    }
    return this.newMessages.read(output.messageList);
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
    const { requestContext, toolsets, hooks, delegation, actor } = this.options;
    const tool: unknown = (await agent.getToolsForExecution({ requestContext, toolsets, hooks, delegation }))[toolName];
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

  private readonly prepareStep: RunOptions['prepareStep'] = async (step) => {
    // Hooks such as `onIterationComplete` can overrule `stopWhen`.
    if (this.writer.waiting) step.abort('A tool call waits for an answer.');
    this.newMessages.mark(step.messageList);
    const added = this.toolbox.moduleTools(step.tools ?? {});
    const tools = { ...step.tools, ...added };
    const activeTools = step.activeTools && [...step.activeTools, ...Object.keys(added)];
    const prepared = (await this.options.prepareStep?.({ ...step, tools, activeTools })) || {};
    const model = this.withLinks(prepared.model ?? step.model);
    return { activeTools, ...prepared, tools: this.toolbox.supervise(prepared.tools ?? tools), model };
  };

  /** Throws if the chunk ends the run badly. */
  private check(chunk: ChunkType): void {
    switch (chunk.type) {
      case 'error':
        throw chunk.payload.error;
      case 'abort':
        throw this.writer.signal.reason ?? new Error('Mastra aborted the run.');
      case 'tripwire':
        if (this.writer.waiting) return;
        throw adapterError('guardrail', chunk.payload.reason);
      case 'tool-call-approval':
      case 'tool-call-suspended':
        throw adapterError(
          'unsupported_approval',
          `The tool "${chunk.payload.toolName}" cannot pause: a processor or prepareStep added it.`,
        );
      default:
        return;
    }
  }
}
