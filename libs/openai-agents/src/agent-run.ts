import {
  GuardrailExecutionError,
  InputGuardrailTripwireTriggered,
  MaxTurnsExceededError,
  ModelBehaviorError,
  OutputGuardrailTripwireTriggered,
  RunContext,
  Runner,
  type AgentInputItem,
  type CallModelInputFilter,
  type RunState,
} from '@openai/agents';
import { BROKEN_ARGUMENTS, type AgentWriter, type FrameworkCall, type RunResult } from '../../adapter/src/index.js';
import { approvalRequest, callOf, isBroken, type ToolAddress } from './approvals.js';
import { Checkpoints } from './checkpoints.js';
import { Delegation } from './delegation.js';
import { acceptingRefusals, toRunError } from './errors.js';
import { findAgent, lastTarget, withHandoffFilters } from './handoffs.js';
import { inOrder, readHistory } from './history.js';
import { InputGuardrails } from './input-guardrails.js';
import { caughtUp, copyOf, forRun } from './internals.js';
import { RunModels } from './run-models.js';
import { RunOutput } from './run-output.js';
import { runTools } from './run-tools.js';
import type { CallSetting } from './single-call.js';
import { markIfFails } from './subagents.js';
import type { AnyAgent, KeptItem, OpenAiContext, PausedCall } from './types.js';

interface Ending {
  lastAgent: string;
  /** The final output, if it is more than the agent's last text. */
  result?: unknown;
}

/** What a run still needs if the module starts it again with less history. */
interface RunMemory {
  speaker?: string;
  blockedIds?: Set<string>;
}

/** Thrown before a model call to leave the SDK's loop, which has no other exit once a tool has returned. */
class Paused extends Error {}

export function run(
  agent: AnyAgent,
  context: OpenAiContext,
  writer: AgentWriter,
  memory: RunMemory,
): Promise<RunResult<KeptItem>> {
  return new AgentRun(agent, context, writer, memory).run();
}

export function runApproved(
  agent: AnyAgent,
  call: FrameworkCall,
  context: OpenAiContext,
  writer: AgentWriter,
): Promise<string> {
  return new AgentRun(agent, context, writer).runApproved(call);
}

/** One run of an SDK agent. */
class AgentRun {
  private readonly setting: CallSetting;
  private readonly output: RunOutput;
  private readonly guardrails: InputGuardrails;
  private readonly models: RunModels;
  private readonly delegation: Delegation;
  /** Present in a durable run. */
  private readonly checkpoints?: Checkpoints;

  constructor(
    private readonly root: AnyAgent,
    private readonly context: OpenAiContext,
    private readonly writer: AgentWriter,
    private readonly memory: RunMemory = {},
  ) {
    const { run, options } = context;
    if (typeof (root as Partial<AnyAgent> | undefined)?.getAllTools !== 'function') {
      throw new TypeError(`create() of the agent "${run.agent}" must return an Agent of @openai/agents.`);
    }
    this.guardrails = new InputGuardrails(context.history, (memory.blockedIds ??= new Set()), writer);
    this.models = new RunModels(
      writer,
      () => this.guardrails.settled(),
      () => this.checkpoints?.storeStep(),
    );
    this.setting = {
      config: this.models.inConfig({
        toolNotFoundBehavior: 'return_error_to_model',
        ...options,
        tracingDisabled: options?.tracingDisabled ?? true,
        inputGuardrails: this.guardrails.watch(options?.inputGuardrails),
      }),
      context: new RunContext(options?.context?.(run)),
      signal: writer.signal,
    };
    this.output = new RunOutput(writer, Boolean(options?.outputGuardrails?.length));
    this.delegation = new Delegation(context, this.setting, writer);
    this.checkpoints = context.checkpoint && new Checkpoints(context, this.output, writer);
  }

  async run(): Promise<RunResult<KeptItem>> {
    const { root, output, delegation, memory } = this;
    const { input, paused, lastAgent } = readHistory(this.context.history);
    for (const item of input) if (item.type === 'function_call') this.models.usedCallIds.add(item.callId);
    // A run that did not end left no note of its agent, but its handoffs show.
    const speaker =
      lastTarget(input.slice(lastAgent?.at), root) ?? lastAgent?.name ?? memory.speaker ?? this.speakerBeforeCut();
    memory.speaker = speaker;
    await Promise.all(paused.map((each) => this.continuePaused(each)));
    const ending = this.writer.waiting ? { lastAgent: speaker } : await this.start(speaker, input);
    output.answerDropped();
    const last = { type: 'agui_last_agent', name: ending.lastAgent } as const;
    return { items: [...output.items, ...delegation.paused, last], result: ending.result };
  }

  async runApproved({ toolCallId: callId, toolName: name, args, data }: FrameworkCall): Promise<string> {
    const { agent, namespace } = data as ToolAddress;
    const call = { type: 'function_call', callId, name, namespace, arguments: JSON.stringify(args) } as const;
    return this.delegation.runApproved(await this.ownerNamed(agent), call);
  }

  private speakerBeforeCut(): string {
    const { lastItem } = this.context;
    return lastItem?.type === 'agui_last_agent' ? lastItem.name : this.root.name;
  }

  private async continuePaused({ owner, call, state }: PausedCall): Promise<void> {
    const result = await this.delegation.run(await this.ownerNamed(owner), call, state);
    if (result !== undefined) this.output.answer(call, result);
  }

  private async start(name: string, stored: AgentInputItem[]): Promise<Ending> {
    const { root, setting, output, guardrails, context } = this;
    const agent = (await findAgent(root, name, setting.context)) ?? root;
    output.speaker = agent;
    // The SDK runs input guardrails only on the first agent, so a remembered agent takes the root's along.
    const own = [...new Set([...root.inputGuardrails, ...agent.inputGuardrails])];
    const history = await guardrails.checkEarlier(
      [...(context.options?.inputGuardrails ?? []), ...own],
      agent,
      setting.context,
    );
    const input = inOrder([...(history === context.history ? stored : readHistory(history).input), ...output.items]);
    const tools = runTools(context.tools, this.delegation, this.writer);
    const copy = forRun(agent, {
      tools: (...args) => {
        const all = tools(...args).map((each) => output.watch(each));
        return this.checkpoints?.askingAtOnce(all) ?? all;
      },
      model: (model) => this.models.wrap(model),
    });
    return this.runLoop(
      copyOf(copy, { inputGuardrails: guardrails.watch(own) }),
      withHandoffFilters(input, root, setting),
    );
  }

  private async runLoop(agent: AnyAgent, input: AgentInputItem[] | RunState<unknown, AnyAgent>): Promise<Ending> {
    const { output, writer } = this;
    const { config, context, signal } = this.setting;
    const { maxTurns, errorHandlers } = this.context.options ?? {};
    const runner = new Runner({ ...config, callModelInputFilter: this.beforeModel });
    runner.on('agent_tool_start', (_context, _agent, _tool, { toolCall }) => markIfFails(toolCall, writer));

    const options = { context, signal, maxTurns, errorHandlers: acceptingRefusals(errorHandlers) };
    const stream = await runner.run(agent, input, { ...options, stream: true });
    try {
      for await (const event of stream) output.push(event);
      await stream.completed;
    } catch (error) {
      const pausing = error instanceof Paused || (error instanceof MaxTurnsExceededError && writer.waiting);
      if (!pausing) throw this.failure(error);
    } finally {
      output.release();
    }

    const { interruptions, state, lastAgent = agent } = stream;
    for (const approval of interruptions.filter((each) => !isBroken(each)))
      writer.requestApproval(approvalRequest(callOf(approval), approval.agent));
    if (writer.waiting || signal?.aborted) return { lastAgent: lastAgent.name };
    if (interruptions.length === 0) {
      const { finalOutput } = stream;
      return {
        lastAgent: lastAgent.name,
        result: finalOutput === output.translator.lastText ? undefined : finalOutput,
      };
    }
    for (const broken of interruptions) state.reject(broken, { message: BROKEN_ARGUMENTS });
    return this.runLoop(agent, state);
  }

  private readonly beforeModel: CallModelInputFilter = async (args) => {
    if (!this.writer.waiting) return this.context.options?.callModelInputFilter?.(args) ?? args.modelData;
    await caughtUp();
    throw new Paused();
  };

  /** Takes back what a guardrail blocked or could not check, and returns the error to end the run with. */
  private failure(error: unknown): unknown {
    const { output } = this;
    if (error instanceof InputGuardrailTripwireTriggered) this.guardrails.blockNewest();
    if (error instanceof OutputGuardrailTripwireTriggered || error instanceof GuardrailExecutionError)
      output.withdraw();
    // The SDK has this one error for every response that is not whole.
    return (error instanceof ModelBehaviorError && output.translator.endOpenCall()) || toRunError(error);
  }

  private async ownerNamed(name: string): Promise<AnyAgent> {
    const owner = await findAgent(this.root, name, this.setting.context);
    if (!owner)
      throw new Error(`The agent "${name}" made this call, but "${this.root.name}" no longer hands over to it.`);
    return owner;
  }
}
