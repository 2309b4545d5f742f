import type { RunToolApprovalItem } from '@openai/agents';
import { ToolFailure, type AgentWriter } from '../../adapter/src/index.js';
import { nestedDecisions, nestedInterrupt } from './approvals.js';
import { isToolError } from './internals.js';
import { SingleCall, type CallSetting, type Decision } from './single-call.js';
import { Subagents } from './subagents.js';
import { discardedError } from './translator.js';
import type { AnyAgent, FunctionCall, OpenAiContext, PausedCall } from './types.js';

/** Runs calls of an agent's own tools apart from its loop, and holds those that pause inside a subagent. */
export class Delegation {
  readonly paused: PausedCall[] = [];
  private readonly subagents: Subagents;
  private readonly decide: (approval: RunToolApprovalItem) => Decision;

  constructor(
    context: OpenAiContext,
    private readonly setting: CallSetting,
    private readonly writer: AgentWriter,
  ) {
    this.subagents = new Subagents(writer, context.checkpoint?.bind(context));
    this.decide = nestedDecisions(context.run.resume);
  }

  /** Starts a call of an agent tool, or continues it from `saved`. Nothing is returned if it pauses. */
  async run(owner: AnyAgent, call: FunctionCall, saved?: string): Promise<string | undefined> {
    const outcome = await this.subagents.during(owner, () =>
      new SingleCall(owner, call, this.setting).run(this.decide, saved),
    );
    if ('output' in outcome) {
      const error = this.subagents.end(call.callId, outcome.failed);
      if (error) return this.writer.toolFailure(error, call.callId).message;
      if (outcome.failed) this.writer.failures.set(call.callId, outcome.output);
      return outcome.output;
    }
    this.paused.push({ type: 'agui_paused_call', call, owner: owner.name, state: outcome.state });
    this.writer.defer(call.callId, outcome.approvals.map(nestedInterrupt));
    return undefined;
  }

  /** An approved call must end with a result: it ignores a stop, and cannot pause a second time. */
  async runApproved(owner: AnyAgent, call: FunctionCall): Promise<string> {
    const single = new SingleCall(owner, call, { ...this.setting, signal: undefined });
    single.agent.on('agent_tool_start', (...args) => owner.emit('agent_tool_start', ...args));
    single.agent.on('agent_tool_end', (...args) => owner.emit('agent_tool_end', ...args));
    const message = 'This call needs an approval, which cannot be asked for inside a call that was itself approved.';
    const outcome = await this.subagents.during(owner, () => single.run(() => ({ approved: false, message })));
    const { output, failed } = 'output' in outcome ? outcome : { output: message, failed: true };
    const error = this.subagents.end(call.callId, failed);
    if (error) throw error;
    if (isToolError(output)) throw discardedError(call.callId);
    if (failed) throw new ToolFailure(output);
    return output;
  }
}
