import { randomUUID } from 'node:crypto';
import type { ResumeEntry } from '@ag-ui/core';
import { asSchema, isStepCount, type ModelMessage, type Tool, type ToolSet } from 'ai';
import { approvalDecision, type AdapterTool, type FrameworkCall } from '../../../src/index.js';
import {
  Lane,
  withoutParts,
  type LinkedAttachments,
  type Loop,
  type LoopItem,
  type LoopMessage,
  type Pause,
  type ToolCall,
} from '../../tool-loop/src/index.js';
import { delegateOf, type Delegate } from './agent-tool.js';
import { approvalRequests, runApprovedTool } from './approvals.js';
import { startAgent, type Call } from './start-agent.js';
import { addModuleTools, hideErrors, mapTools } from './tools.js';
import { toTokenUsage, translate } from './translate.js';
import type { AiSdkAgent, Context, RunOptions } from './types.js';

/** A subagent that waits for an approval. A pause without one is itself the approval. */
type Suspended = { subagentRunId: string; items: LoopItem[] } | undefined;

interface Scope {
  context: Context;
  lane: Lane;
  moduleTools: AdapterTool[];
  links?: LinkedAttachments;
}

/** Drives one agent for one run. Each subagent gets a loop of its own. */
export class AgentLoop implements Loop<Suspended> {
  /** The agent's tools as its `prepareCall` left them. */
  private tools: ToolSet = {};

  constructor(
    private readonly agent: AiSdkAgent,
    private readonly options: RunOptions,
    private readonly scope: Scope,
  ) {}

  async stream(messages: LoopMessage[]): Promise<LoopMessage[]> {
    const { lane } = this.scope;
    let added: ModelMessage[] | undefined;
    const stream = await startAgent(this.agent, this.options, {
      messages,
      abortSignal: lane.signal,
      adjust: (call) => this.adjust(call),
      // The result's `responseMessages` would read the whole stream a second time.
      onEnd: ({ responseMessages }) => void (added = responseMessages),
    });
    for await (const part of stream) translate(part, lane);
    if (!added) throw new Error('The AI SDK ended its stream without finishing a step.');
    for (const request of approvalRequests(added)) await this.askApproval(request);
    return withoutParts(added as LoopMessage[], (part) => part.type.startsWith('tool-approval-'));
  }

  async resume(pause: Pause<Suspended>, answer: ResumeEntry, messages: LoopMessage[]): Promise<unknown> {
    if (pause.state) return this.execute(pause, messages, pause.state);
    const decision = approvalDecision(answer);
    return decision.approved ? this.execute(pause, messages) : decision.message;
  }

  execute(call: ToolCall, messages: LoopMessage[], suspended?: Suspended): Promise<unknown> {
    const bindTools = (tools?: ToolSet): ToolSet => mapTools(tools, (tool, name) => this.bind(tool, name, suspended));
    return runApprovedTool(this.agent, this.options, { call, messages, signal: this.scope.lane.signal, bindTools });
  }

  private adjust(call: Call): Partial<Call> {
    const { context, lane, links, moduleTools } = this.scope;
    this.tools = mapTools(call.tools, (tool, name) => hideErrors(this.bind(tool, name), lane));
    return {
      ...addModuleTools({ ...call, tools: this.tools }, moduleTools, lane),
      stopWhen: [() => lane.waiting, ...[call.stopWhen ?? isStepCount(1)].flat()],
      prepareStep: async (step) => {
        const prepared = await call.prepareStep?.(step);
        return links ? { ...prepared, model: links.lend(prepared?.model ?? step.model) } : prepared;
      },
      // A step ends only after its tools, so a run stopped there would lose the step's usage.
      onLanguageModelCallEnd: (event) => {
        context.addUsage(toTokenUsage(event));
        return call.onLanguageModelCallEnd?.(event);
      },
    };
  }

  private async askApproval(call: ToolCall & { message?: string }): Promise<void> {
    const { context, lane } = this.scope;
    const { subagentRunId } = lane.speaker;
    const { toolCallId, message } = call;
    if (subagentRunId) {
      lane.pause(call, [{ id: randomUUID(), reason: 'tool_call', toolCallId, message, subagentRunId }], undefined);
    } else {
      const parameters = await asSchema(this.tools[call.toolName].inputSchema).jsonSchema;
      context.requestApproval({ ...call, parameters } as FrameworkCall);
    }
  }

  private bind(tool: Tool, toolName: string, suspended?: Suspended): Tool {
    const delegate = delegateOf(tool);
    if (!delegate) return tool;
    const execute: Tool['execute'] = (args, { toolCallId, abortSignal }) =>
      this.runSubagent(delegate, { toolCallId, toolName, args }, abortSignal!, suspended);
    return { ...tool, execute } as Tool;
  }

  private async runSubagent(
    { agent, options }: Delegate,
    call: ToolCall,
    signal: AbortSignal,
    suspended: Suspended,
  ): Promise<string> {
    const { context, lane: parent } = this.scope;
    const speaker = parent.speaker.delegate(call.toolCallId, agent.id ?? call.toolName, suspended?.subagentRunId);
    const lane = new Lane(speaker, signal, context);
    const items = [...(suspended?.items ?? [{ role: 'user', content: (call.args as { task: string }).task }])];
    try {
      items.push(...(await lane.advance(new AgentLoop(agent, { options }, { context, lane, moduleTools: [] }), items)));
    } catch (error) {
      const failure = parent.failure(error);
      speaker.fail(failure.message);
      throw failure;
    }
    speaker.finish(lane.interrupts);
    const { subagentRunId } = speaker;
    return lane.waiting ? parent.pause(call, lane.interrupts, { subagentRunId, items }) : lastText(items);
  }
}

function lastText(items: LoopItem[]): string {
  const { content = '' } = (items.findLast(({ role }) => role === 'assistant') ?? {}) as Partial<LoopMessage>;
  return typeof content === 'string'
    ? content
    : content.map((part) => (part.type === 'text' ? part.text : '')).join('');
}
