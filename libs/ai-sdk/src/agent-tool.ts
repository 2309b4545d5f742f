import type { Tool } from 'ai';
import { z } from 'zod';
import type { AiSdkAgent, RunOptions } from './types.js';

export interface AgentToolOptions {
  /** Tells the calling model when to delegate. */
  description: string;
  /** The subagent's call options, if it has a `callOptionsSchema`. */
  options?: RunOptions['options'];
}

export interface Delegate {
  agent: AiSdkAgent;
  options: unknown;
}

// A registered symbol, so that the ESM and CommonJS builds recognise each other's tools.
const DELEGATE = Symbol.for('nestjs-agui.ai-sdk.delegate');

/**
 * A tool that gives a task to another agent. Under `AiSdkAdapter` that agent streams as a subagent, its usage
 * counts and its approvals reach the user. Anywhere else it is an ordinary tool.
 */
export function agentTool(
  agent: AiSdkAgent,
  { description, options }: AgentToolOptions,
): Tool<{ task: string }, string> {
  const tool: Tool<{ task: string }, string> = {
    description,
    inputSchema: z.object({ task: z.string().describe('The whole task: the agent cannot see this conversation.') }),
    execute: async ({ task }, { abortSignal }) =>
      (await agent.generate({ prompt: task, options, abortSignal } as never)).text,
  };
  return Object.assign(tool, { [DELEGATE]: { agent, options } satisfies Delegate });
}

export function delegateOf(tool: Tool | undefined): Delegate | undefined {
  return (tool as { [DELEGATE]?: Delegate } | undefined)?.[DELEGATE];
}
