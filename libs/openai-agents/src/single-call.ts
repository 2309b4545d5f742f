import {
  Agent,
  Runner,
  RunResult,
  RunState,
  type RunConfig,
  type RunContext,
  type RunToolApprovalItem,
} from '@openai/agents';
import type { ApprovalDecision } from '../../adapter/src/index.js';
import { isTimeout, modelThatMakes, onToolFailure, withoutContext } from './internals.js';
import { resultIn } from './items.js';
import type { AnyAgent, FunctionCall } from './types.js';

export type Decision = ApprovalDecision | undefined;
export type CallOutcome = { output: string; failed: boolean } | { approvals: RunToolApprovalItem[]; state: string };

export interface CallSetting {
  config: Partial<RunConfig>;
  context: RunContext;
  signal?: AbortSignal;
}

/**
 * Runs one call of an agent's tool outside that agent's loop, yet through the SDK, so that the tool's parser,
 * guardrails and timeout apply. If the tool is an agent that pauses, the state holds this call and nothing else.
 */
export class SingleCall {
  readonly agent: AnyAgent;

  constructor(
    { name, tools, mcpServers, mcpConfig }: AnyAgent,
    call: FunctionCall,
    private readonly setting: CallSetting,
  ) {
    this.agent = new Agent({
      name,
      tools,
      mcpServers,
      mcpConfig,
      model: modelThatMakes(call),
      toolUseBehavior: 'stop_on_first_tool',
    });
    // This agent calls no real model, so it stays clear of `beforeAnyModelCall`.
    this.agent.getSystemPrompt = () => Promise.resolve(undefined);
  }

  /** The call itself counts as approved. `decide` answers the approvals inside it, or leaves them pending. */
  async run(decide: (approval: RunToolApprovalItem) => Decision, saved?: string): Promise<CallOutcome> {
    const { config, context, signal } = this.setting;
    const runner = new Runner({
      ...config,
      inputGuardrails: [],
      outputGuardrails: [],
      callModelInputFilter: undefined,
    });
    let failed = false;
    runner.on('agent_tool_start', () => onToolFailure(() => (failed = true)));
    let state = saved
      ? await RunState.fromStringWithContext(this.agent, saved, context)
      : (await runner.run(this.agent, [], { context, signal })).state;

    for (let approvals = state.getInterruptions(); approvals.length > 0; approvals = state.getInterruptions()) {
      const decisions = approvals.map((each): Decision =>
        each.agent === this.agent ? { approved: true } : decide(each),
      );
      if (!decisions.some(Boolean)) return { approvals, state: withoutContext(state.toString()) };
      decisions.forEach((decision, index) => {
        if (decision?.approved) state.approve(approvals[index]);
        else if (decision) state.reject(approvals[index], { message: decision.message });
      });
      state = (await runner.run(this.agent, state, { signal })).state;
    }
    const item = new RunResult(state).newItems.findLast((each) => each.type === 'tool_call_output_item');
    const output = (item && resultIn(item)?.text) ?? '';
    return { output, failed: failed || isTimeout(output) || item?.executionStatus !== 'executed' };
  }
}
