import {
  InputGuardrailTripwireTriggered,
  OutputGuardrailTripwireTriggered,
  MaxTurnsExceededError,
  RunContext,
  Runner,
  type AgentInputItem,
  type CallModelInputFilter,
  type RunState,
} from '@openai/agents';
import {
  adapterError,
  BROKEN_ARGUMENTS,
  type AgentWriter,
  type FrameworkCall,
  type RunResult,
} from '../../adapter/src/index.js';
import { approvalRequest, callOf, isBroken, type ToolAddress } from './approvals.js';
import { Delegation } from './delegation.js';
import { inOrder, readHistory, resultItem } from './history.js';
import { copyOf, isToolError, withTools } from './internals.js';
import { RunOutput } from './run-output.js';
import { caughtUp, runTools } from './run-tools.js';
import type { CallSetting } from './single-call.js';
import { discardedError } from './translator.js';
import type { AnyAgent, KeptItem, OpenAiContext, PausedCall } from './types.js';

interface Ending {
  lastAgent: string;
  /** The final output of an agent with an `outputType`. */
  result?: unknown;
}

/** Thrown before a model call to leave the SDK's loop, which has no other exit once a tool has returned. */
class Paused extends Error {}

export function run(agent: AnyAgent, context: OpenAiContext, writer: AgentWriter): Promise<RunResult<KeptItem>> {
  return new AgentRun(agent, context, writer).run();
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
  private readonly delegation: Delegation;

  constructor(
    private readonly root: AnyAgent,
    private readonly context: OpenAiContext,
    private readonly writer: AgentWriter,
  ) {
    const { run, options } = context;
    if (typeof (root as Partial<AnyAgent> | undefined)?.getAllTools !== 'function') {
      throw new TypeError(`create() of the agent "${run.agent}" must return an Agent of @openai/agents.`);
    }
    this.setting = {
      config: {
        toolNotFoundBehavior: 'return_error_to_model',
        ...options,
        tracingDisabled: options?.tracingDisabled ?? true,
      },
      context: new RunContext(options?.context?.(run)),
      signal: run.signal,
    };
    this.output = new RunOutput(writer);
    this.delegation = new Delegation(context, this.setting, writer);
  }

  async run(): Promise<RunResult<KeptItem>> {
    const { output, delegation } = this;
    const { input, paused, lastAgent = this.root.name } = readHistory(this.context.history);
    await Promise.all(paused.map((each) => this.continuePaused(each, input)));
    const ending = this.writer.waiting
      ? { lastAgent }
      : await this.runLoop(await this.startingAgent(lastAgent), inOrder(input));
    output.answerDropped();
    const last = { type: 'agui_last_agent', name: ending.lastAgent } as const;
    return { items: [...output.items, ...delegation.paused, last], result: ending.result };
  }

  async runApproved({ toolCallId: callId, toolName: name, args, data }: FrameworkCall): Promise<string> {
    const { agent, namespace } = data as ToolAddress;
    const call = { type: 'function_call', callId, name, namespace, arguments: JSON.stringify(args) } as const;
    const result = await this.delegation.runApproved(await this.ownerNamed(agent), call);
    if (isToolError(result)) throw discardedError(callId);
    return result;
  }

  private async continuePaused({ owner, call, state }: PausedCall, input: AgentInputItem[]): Promise<void> {
    const result = await this.delegation.run(await this.ownerNamed(owner), call, state);
    if (result === undefined) return;
    this.output.answer(call, result);
    input.push(resultItem(call, result));
  }

  private async runLoop(agent: AnyAgent, input: AgentInputItem[] | RunState<unknown, AnyAgent>): Promise<Ending> {
    const { output, writer } = this;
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
      const pausing = error instanceof Paused || (error instanceof MaxTurnsExceededError && writer.waiting);
      if (!pausing) throw toRunError(error);
    }

    const { interruptions, state, lastAgent = agent } = stream;
    for (const approval of interruptions.filter((each) => !isBroken(each))) {
      writer.defer(callOf(approval).callId);
      this.context.requestApproval(approvalRequest(approval));
    }
    if (writer.waiting || signal?.aborted) return { lastAgent: lastAgent.name };
    if (interruptions.length === 0) {
      return { lastAgent: lastAgent.name, result: lastAgent.outputType === 'text' ? undefined : stream.finalOutput };
    }
    for (const broken of interruptions) state.reject(broken, { message: BROKEN_ARGUMENTS });
    return this.runLoop(agent, state);
  }

  private readonly beforeModel: CallModelInputFilter = async (args) => {
    if (!this.writer.waiting) return this.context.options?.callModelInputFilter?.(args) ?? args.modelData;
    await caughtUp();
    throw new Paused();
  };

  /** The SDK runs input guardrails only on the first agent, so a remembered agent takes the root's along. */
  private async startingAgent(name: string): Promise<AnyAgent> {
    const { root } = this;
    const agent = (await findAgent(root, name, this.setting.context)) ?? root;
    const inputGuardrails = [...new Set([...root.inputGuardrails, ...agent.inputGuardrails])];
    return copyOf(withTools(agent, runTools(this.context.tools, this.delegation, this.writer)), {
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

/** Finds an agent among those that `root` may hand over to, directly or not. */
async function findAgent(root: AnyAgent, name: string, context: RunContext): Promise<AnyAgent | undefined> {
  const reachable = new Set([root]);
  for (const agent of reachable) {
    if (agent.name === name) return agent;
    for (const handoff of await agent.getEnabledHandoffs(context)) reachable.add(handoff.agent);
  }
  return undefined;
}

/** Gives clients a code for the stops that the app asked for. */
function toRunError(cause: unknown): unknown {
  if (cause instanceof MaxTurnsExceededError) return adapterError('max_turns', cause);
  const tripped = cause instanceof InputGuardrailTripwireTriggered || cause instanceof OutputGuardrailTripwireTriggered;
  return tripped ? adapterError('guardrail', cause) : cause;
}
