import type { RequestContext } from '@mastra/core/request-context';
import type { JsonSchema } from '../../../src/index.js';
import type { ToolCall } from '../../tool-loop/src/index.js';
import type { RunOptions } from './types.js';

// Mastra hands `prepareStep` its tools in a built form whose fields it does not document. They are all read
// in this file, and the peer range is pinned for their sake.

export interface SuspendOptions {
  /** The run of the subagent or workflow that is suspended. */
  runId?: string;
  isAgentSuspend?: boolean;
  resumeSchema?: string;
  requireToolApproval?: boolean | { toolName?: string };
  /** The call that waits, inside a subagent. */
  delegatedToolCallId?: string;
}

export interface ExecuteOptions {
  toolCallId: string;
  messages: unknown[];
  abortSignal?: AbortSignal;
  requestContext?: RequestContext;
  workspace?: never;
  actor?: RunOptions['actor'];
  outputWriter?(chunk: never): Promise<void>;
  suspend?(payload: unknown, options?: SuspendOptions): Promise<void>;
  resumeData?: unknown;
  suspendPayload?: unknown;
  suspendedToolRunId?: string;
}

export interface BuiltTool {
  parameters: { jsonSchema?: JsonSchema };
  execute(args: unknown, options: ExecuteOptions): Promise<unknown>;
  toModelOutput?(result: unknown): unknown;
  onOutput?(event: { toolCallId: string; toolName: string; output: unknown }): unknown;
  requireApproval?: boolean;
  needsApprovalFn?(args: unknown, context: object): unknown;
  validateInput?(args: unknown): { data?: unknown; error?: unknown };
  beforeApproval?(
    args: unknown,
    context: object,
    runtime: object,
  ): Promise<{ proceed?: boolean; output?: unknown } | void>;
}

export function isBuiltTool(tool: unknown): tool is BuiltTool {
  const { parameters, execute } = (tool ?? {}) as Partial<BuiltTool>;
  return parameters !== undefined && typeof execute === 'function';
}

/** Makes Mastra run the tool without asking. Its own approvals come one at a time and hold back the other results. */
export const ungated = { requireApproval: false, needsApprovalFn: (): boolean => false };

/** Decides as Mastra does: a tool's own function wins over the run's policy, and one that throws means "ask". */
export async function needsApproval(
  tool: BuiltTool,
  { toolName, args }: ToolCall,
  options: ExecuteOptions,
  policy: RunOptions['requireToolApproval'],
): Promise<boolean> {
  const context = { ...hookContext(options), args: args as Record<string, unknown> };
  try {
    if (tool.needsApprovalFn) return Boolean(await tool.needsApprovalFn(args, context));
    return (
      tool.requireApproval || Boolean(typeof policy === 'function' ? await policy({ ...context, toolName }) : policy)
    );
  } catch {
    return true;
  }
}

/** The result of a call that is not worth asking about: its arguments are invalid, or `beforeApproval` refuses it. */
export async function refusal(
  tool: BuiltTool,
  { toolCallId, toolName, args }: ToolCall,
  options: ExecuteOptions,
): Promise<{ output?: unknown } | undefined> {
  const { data = args, error } = tool.validateInput?.(args) ?? {};
  if (error) return { output: error };
  const verdict = await tool.beforeApproval?.(data, { ...hookContext(options), toolCallId, toolName }, options);
  return verdict && verdict.proceed === false ? verdict : undefined;
}

function hookContext({ requestContext, workspace }: ExecuteOptions) {
  return { requestContext: Object.fromEntries(requestContext?.entries() ?? []), workspace };
}
