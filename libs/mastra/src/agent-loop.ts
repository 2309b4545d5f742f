import type { ResumeEntry } from '@ag-ui/core';
import type { MessageListInput } from '@mastra/core/agent/message-list';
import { RequestContext } from '@mastra/core/request-context';
import type { ChunkType } from '@mastra/core/stream';
import { adapterError, approvalDecision } from '../../../src/index.js';
import {
  optionsFor,
  outputValue,
  PLACEHOLDER,
  type Lane,
  type LinkedAttachments,
  type Loop,
  type LoopMessage,
  type Pause,
  type ToolCall,
} from '../../tool-loop/src/index.js';
import { isBuiltTool, type ExecuteOptions } from './built-tool.js';
import { NewMessages } from './new-messages.js';
import { restoreSnapshots } from './snapshots.js';
import { executeOrPause, type Suspension } from './suspensions.js';
import { Toolbox } from './toolbox.js';
import { Translator } from './translator.js';
import type { Context, MastraAgent, RunOptions } from './types.js';
import { usageProcessor } from './usage.js';

/** Mastra's own limit, which any `stopWhen` would switch off. */
const DEFAULT_MAX_STEPS = 5;

function approvalData(answer: ResumeEntry): { approved: boolean; reason?: string } {
  const decision = approvalDecision(answer);
  return decision.approved ? { approved: true } : { approved: false, reason: decision.reason };
}

/** Drives one agent for one run. */
export class AgentLoop implements Loop<Suspension> {
  private readonly toolbox: Toolbox;
  private readonly translator: Translator;
  private readonly newMessages = new NewMessages();

  static async open(agent: MastraAgent, context: Context, lane: Lane, links?: LinkedAttachments): Promise<AgentLoop> {
    if (typeof agent?.getToolsForExecution !== 'function') {
      throw new TypeError('MastraAdapter needs an Agent from "@mastra/core/agent".');
    }
    const given = await optionsFor(context);
    const defaults = (await agent.getDefaultOptions({ requestContext: given.requestContext })) as RunOptions;
    if ('memory' in defaults && defaults.memory) {
      throw new TypeError('Remove `memory` from the defaultOptions of this agent: the module keeps its history.');
    }
    // A copy, because Mastra writes to it and the options may be shared between runs.
    const requestContext = new RequestContext((given.requestContext ?? defaults.requestContext)?.entries());
    return new AgentLoop(agent, { ...defaults, ...given, requestContext }, context, lane, links);
  }

  private constructor(
    private readonly agent: MastraAgent,
    private readonly options: RunOptions,
    private readonly context: Context,
    private readonly lane: Lane,
    private readonly links?: LinkedAttachments,
  ) {
    this.toolbox = new Toolbox(agent, context, lane, options.requireToolApproval);
    this.translator = new Translator(lane.speaker, {
      report: (id, value) => lane.report(id, value),
      describeError: (id, error) => this.toolbox.failures.get(id) ?? lane.failure(error).message,
      interruptsOf: (id) => lane.interruptsOf(id),
      addUsage: (usage) => context.addUsage(usage),
    });
  }

  async stream(messages: LoopMessage[]): Promise<LoopMessage[]> {
    const { agent, options, lane } = this;
    const processors = options.inputProcessors ?? (await agent.listConfiguredInputProcessors(options.requestContext));
    const output = await agent.stream(messages as MessageListInput, {
      ...options,
      autoResumeSuspendedTools: false,
      abortSignal: lane.signal,
      maxSteps: options.maxSteps ?? (options.stopWhen ? undefined : DEFAULT_MAX_STEPS),
      stopWhen: [() => lane.waiting, ...[options.stopWhen ?? []].flat()],
      inputProcessors: [...processors, usageProcessor((usage) => this.context.addUsage(usage))],
      prepareStep: this.prepareStep,
    });
    for await (const chunk of output.fullStream as AsyncIterable<ChunkType>) {
      this.check(chunk);
      this.translator.translate(chunk);
    }
    return this.newMessages.read(output.messageList);
  }

  async resume(pause: Pause<Suspension>, answer: ResumeEntry, messages: LoopMessage[]): Promise<unknown> {
    const { payload, runId, approval, snapshots } = pause.state;
    if (!approval && answer.status !== 'resolved') return 'The user did not answer.';
    await restoreSnapshots(this.agent, snapshots);
    const resumeData: unknown = approval ? approvalData(answer) : (answer.payload ?? {});
    return this.execute(pause, messages, { resumeData, suspendPayload: payload, suspendedToolRunId: runId });
  }

  /** Runs one call outside Mastra's loop, and returns what the model should see of its result. */
  async execute(call: ToolCall, messages: LoopMessage[], resume?: Partial<ExecuteOptions>): Promise<unknown> {
    const { agent, lane, translator } = this;
    const { toolCallId, toolName } = call;
    const { requestContext, toolsets, hooks, delegation, actor } = this.options;
    const tool: unknown = (await agent.getToolsForExecution({ requestContext, toolsets, hooks, delegation }))[toolName];
    if (!isBuiltTool(tool)) throw new Error(`The agent no longer has the tool "${toolName}".`);
    const outputWriter = async (chunk: ChunkType): Promise<void> => translator.translate(chunk);
    const options = { toolCallId, messages, abortSignal: lane.signal, requestContext, actor, outputWriter, ...resume };
    const output = await executeOrPause(agent, lane, tool, call, options).catch((error: unknown) => {
      translator.endSubagent(toolCallId, 'The subagent failed.');
      throw error;
    });
    translator.endSubagent(toolCallId);
    if (output === PLACEHOLDER) return output;
    await tool.onOutput?.({ toolCallId, toolName, output });
    const forModel = (await tool.toModelOutput?.(output)) as { type: string } | undefined;
    return forModel ? outputValue(forModel) : output;
  }

  private readonly prepareStep: RunOptions['prepareStep'] = async (step) => {
    // Hooks such as `onIterationComplete` can overrule `stopWhen`.
    if (this.lane.waiting) step.abort('A tool call waits for an answer.');
    this.newMessages.mark(step.messageList);
    const added = this.toolbox.moduleTools(step.tools ?? {});
    const tools = { ...step.tools, ...added };
    const activeTools = step.activeTools && [...step.activeTools, ...Object.keys(added)];
    const prepared = (await this.options.prepareStep?.({ ...step, tools, activeTools })) || {};
    const model = this.links?.lend(prepared.model ?? step.model);
    return { activeTools, ...prepared, tools: this.toolbox.supervise(prepared.tools ?? tools), model };
  };

  /** Throws if the chunk ends the run badly. */
  private check(chunk: ChunkType): void {
    switch (chunk.type) {
      case 'error':
        throw chunk.payload.error;
      case 'abort':
        throw this.lane.signal.reason ?? new Error('Mastra aborted the run.');
      case 'tripwire':
        if (this.lane.waiting) return;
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
