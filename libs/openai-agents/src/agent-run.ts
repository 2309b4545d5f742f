import { EventType } from '@ag-ui/core';
import {
  MaxTurnsExceededError,
  RunContext,
  Runner,
  type AgentInputItem,
  type CallModelInputFilter,
  type RunState,
} from '@openai/agents';
import { finishedEvent, type Emit, type FrameworkCall } from '../../../src/index.js';
import { copyOf, equip, findAgent } from './agent-graph.js';
import { approvalRequest, BROKEN_ARGUMENTS, callOf, isBroken, type ToolAddress } from './approvals.js';
import { Delegation } from './delegation.js';
import { logHiddenError, Paused, toRunError } from './errors.js';
import { addResult, readHistory, resultItem } from './history.js';
import { RunOutput } from './run-output.js';
import { caughtUp, runTools } from './run-tools.js';
import type { CallSetting } from './single-call.js';
import { Translator } from './translator.js';
import type { AnyAgent, OpenAiContext, PausedCall } from './types.js';

interface Ending {
  lastAgent: string;
  /** The final output of an agent with an `outputType`. */
  result?: unknown;
}

/** One run of an SDK agent. */
export class AgentRun {
  private readonly emit: Emit;
  private readonly setting: CallSetting;
  private readonly output: RunOutput;
  private readonly delegation: Delegation;

  constructor(
    private readonly root: AnyAgent,
    private readonly context: OpenAiContext,
    sink: Emit,
  ) {
    const { run, options } = context;
    if (typeof (root as Partial<AnyAgent> | undefined)?.getAllTools !== 'function') {
      throw new TypeError(`create() of the agent "${run.agent}" must return an Agent of @openai/agents.`);
    }
    const emit: Emit = (this.emit = (event) => {
      if (event.type === EventType.TOOL_CALL_RESULT) logHiddenError(context, event.toolCallId, event.content);
      sink(event);
    });
    this.setting = {
      config: {
        toolNotFoundBehavior: 'return_error_to_model',
        ...options,
        tracingDisabled: options?.tracingDisabled ?? true,
      },
      context: new RunContext(options?.context?.(run)),
      signal: run.signal,
    };
    this.output = new RunOutput(new Translator(emit, (usage) => context.addUsage(usage)));
    this.delegation = new Delegation(context, this.setting, emit);
  }

  async play(): Promise<void> {
    const { output, delegation } = this;
    const { run } = this.context;
    const { input, paused, lastAgent = this.root.name } = readHistory(this.context.history);
    await Promise.all(paused.map((each) => this.continuePaused(each, input)));
    const ending =
      output.waiting.size > 0 ? { lastAgent } : await this.converse(await this.startingAgent(lastAgent), input);
    if (run.signal.aborted) return;

    output.settle();
    this.context.keep([...output.items, ...delegation.paused, { type: 'agui_last_agent', name: ending.lastAgent }]);
    this.emit(finishedEvent(run, delegation.interrupts, ending.result));
  }

  async runApproved({ toolCallId: callId, toolName: name, args, data }: FrameworkCall): Promise<string> {
    const { agent, namespace } = data as ToolAddress;
    const call = { type: 'function_call', callId, name, namespace, arguments: JSON.stringify(args) } as const;
    const result = await this.delegation.runApproved(await this.ownerNamed(agent), call);
    logHiddenError(this.context, callId, result);
    return result;
  }

  private async continuePaused({ owner, call, state }: PausedCall, input: AgentInputItem[]): Promise<void> {
    const result = await this.delegation.run(await this.ownerNamed(owner), call, state);
    if (result === undefined) return void this.output.waiting.add(call.callId);
    this.output.answer(call, result);
    addResult(input, resultItem(call, result));
  }

  private async converse(agent: AnyAgent, input: AgentInputItem[] | RunState<unknown, AnyAgent>): Promise<Ending> {
    const { output } = this;
    const { config, context, signal } = this.setting;
    const { maxTurns, errorHandlers } = this.context.options ?? {};
    const runner = new Runner({ ...config, callModelInputFilter: this.beforeModel });
    runner.on('agent_tool_end', (_context, _agent, _tool, text, { toolCall }) => {
      if (toolCall.type === 'function_call') output.toolEnded(toolCall.callId, text);
    });

    const stream = await runner.run(agent, input, { stream: true, context, signal, maxTurns, errorHandlers });
    try {
      for await (const event of stream) output.push(event);
      await stream.completed;
    } catch (error) {
      const pausing = error instanceof Paused || (error instanceof MaxTurnsExceededError && output.waiting.size > 0);
      if (!pausing) throw toRunError(error);
    }

    const { interruptions, state, lastAgent = agent } = stream;
    for (const approval of interruptions.filter((each) => !isBroken(each))) {
      output.waiting.add(callOf(approval).callId);
      this.context.requestApproval(approvalRequest(approval));
    }
    if (output.waiting.size > 0 || signal?.aborted) return { lastAgent: lastAgent.name };
    if (interruptions.length === 0) {
      return { lastAgent: lastAgent.name, result: lastAgent.outputType === 'text' ? undefined : stream.finalOutput };
    }
    for (const broken of interruptions) state.reject(broken, { message: BROKEN_ARGUMENTS });
    return this.converse(agent, state);
  }

  private readonly beforeModel: CallModelInputFilter = async (args) => {
    if (this.output.waiting.size === 0) return this.context.options?.callModelInputFilter?.(args) ?? args.modelData;
    await caughtUp();
    throw new Paused();
  };

  /** The SDK runs input guardrails only on the first agent, so a remembered agent takes the root's along. */
  private async startingAgent(name: string): Promise<AnyAgent> {
    const { root } = this;
    const agent = (await findAgent(root, name, this.setting.context)) ?? root;
    const inputGuardrails = [...new Set([...root.inputGuardrails, ...agent.inputGuardrails])];
    return copyOf(equip(agent, runTools(this.context.tools, this.delegation, this.output.waiting)), {
      inputGuardrails,
    });
  }

  private async ownerNamed(name: string): Promise<AnyAgent> {
    const owner = await findAgent(this.root, name, this.setting.context);
    if (!owner)
      throw new Error(`The agent "${name}" made this call, but "${this.root.name}" no longer hands over to it.`);
    return owner;
  }
}
