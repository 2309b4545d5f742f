import { setTimeout as sleep } from 'node:timers/promises';
import type { RequestContext } from '@mastra/core/request-context';
import type { WorkflowsStorage } from '@mastra/core/storage';
import type { ChunkType } from '@mastra/core/stream';
import {
  getTransformedToolPayload,
  type ToolPayloadTransform,
  type ToolPayloadTransformPolicy,
} from '@mastra/core/tools';
import type { WorkflowRunState } from '@mastra/core/workflows';
import type { FrameworkCall, JsonSchema, LoopMessage } from '../../adapter/src/index.js';
import type { MastraAgent, RunOptions } from './types.js';

// What Mastra does not document: the fields of the tools that it hands to `prepareStep`, its notes on message parts,
// its errors, how it builds a subagent's tools, and its snapshots.
// The peer range is pinned for their sake, and internals.spec.ts fails when one changes.

type LoopPart = Exclude<LoopMessage['content'], string>[number];

/** How the names of the tools for an agent's `agents` begin. */
export const SUBAGENT_PREFIX = 'agent-';

/** The id of the processor for `structuredOutput.model`, which is also the `from` of that model's chunks. */
export const STRUCTURING = 'structured-output';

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
  outputWriter?(chunk: ChunkType): Promise<void>;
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
  transform?: ToolPayloadTransform;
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
  { toolName, args }: FrameworkCall,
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
  { toolCallId, toolName, args }: FrameworkCall,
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

/**
 * What clients may see of the output of a call that ran outside Mastra's loop, if a transform covers it. As in Mastra,
 * the policy comes before the tool's own transform, and one that throws or gives nothing hides the output.
 */
export async function displayedOutput(
  tool: BuiltTool,
  { toolCallId, toolName, args: input }: FrameworkCall,
  output: unknown,
  policy: ToolPayloadTransformPolicy | undefined,
): Promise<{ value: unknown } | undefined> {
  const general = policy?.targets?.includes('display') === false ? undefined : policy?.transformToolPayload;
  const own = tool.transform?.display?.output;
  if (!general && !own) return undefined;
  const context = { target: 'display', phase: 'output-available', toolCallId, toolName, input, output } as const;
  const apply = async (): Promise<unknown> => (await general?.(context)) ?? own?.(context);
  return { value: (await apply().catch(() => undefined)) ?? { message: 'Tool output-available payload unavailable' } };
}

/** Mastra wraps what a tool throws, and the module needs the original to decide what may be shown. */
export function originalError(error: Error & { id?: string }): unknown {
  return error?.id === 'TOOL_EXECUTION_FAILED' ? (error.cause ?? error) : error;
}

/** The ending of a model call, if the error is only Mastra's complaint that the call gave no answer, or half an object. */
export function endingBehind(error: unknown): { reason: string; rawReason?: string } | undefined {
  const { id, details } = (error ?? {}) as { id?: string; details?: Record<string, string | undefined> };
  if (id !== 'AGENT_STREAM_ERROR' && id !== 'STRUCTURED_OUTPUT_TRUNCATED') return undefined;
  return { reason: details?.finishReason ?? 'other', rawReason: details?.rawFinishReason };
}

/** Beside the model's reasons that its type lists, a step can end with `tripwire` or `retry`. */
export function stepReason(step: { stepResult: { reason: string } }): string {
  return step.stepResult.reason;
}

/** A `finish` chunk has the agent's messages only if output processors have run on them. */
export function processedMessages(finish: object): LoopMessage[] | undefined {
  return (finish as { response?: { messages?: LoopMessage[] } }).response?.messages;
}

/** Drops Mastra's notes on a part, by whose dates it would reorder the history, and applies `toModelOutput`. */
export function withoutNotes(part: LoopPart): LoopPart {
  const { mastra, ...providerOptions } = (part.providerOptions ?? {}) as { mastra?: { modelOutput?: unknown } };
  const output = part.type === 'tool-result' ? mastra?.modelOutput : undefined;
  return { ...part, providerOptions, ...(output ? { output } : {}) };
}

/** A tool's result as the model gets it, if `toModelOutput` or a transform makes that differ from what clients get. */
export function undisplayedResult({ payload, metadata }: ChunkType & { type: 'tool-result' }): LoopMessage | undefined {
  const { toolCallId, toolName, result, providerMetadata, preliminary } = payload;
  const { output } = withoutNotes({ type: 'tool-result', providerOptions: providerMetadata });
  if (preliminary || !(output || getTransformedToolPayload(metadata, 'display', 'output-available'))) return undefined;
  const whole = { type: typeof result === 'string' ? 'text' : 'json', value: result ?? null };
  return { role: 'tool', content: [{ type: 'tool-result', toolCallId, toolName, output: output ?? whole }] };
}

export interface Snapshot {
  workflowName: string;
  runId: string;
  snapshot: WorkflowRunState;
}

// Mastra's internal names for an agent's run and its current step.
const LOOP = 'agentic-loop';
const STEP = 'executionWorkflow';

/**
 * Moves a suspended subagent out of Mastra's storage, with the subagents that it waits for, innermost last.
 * Kept in the thread instead, it can resume on any replica and goes when the thread is deleted.
 */
export async function takeSnapshots(agent: MastraAgent, runId: string): Promise<Snapshot[]> {
  const store = await storeOf(agent);
  // The subagent's stream closes before its snapshot is written.
  for (
    let waited = 0;
    (await store.loadWorkflowRunStatus({ workflowName: LOOP, runId })) !== 'suspended';
    waited += 10
  ) {
    if (waited > 10_000) throw new Error('Mastra did not store the suspended subagent.');
    await sleep(10);
  }
  return take(store, runId);
}

async function take(store: WorkflowsStorage, runId: string): Promise<Snapshot[]> {
  const taken: Snapshot[] = [];
  for (const workflowName of [LOOP, STEP]) {
    const snapshot = await store.loadWorkflowSnapshot({ workflowName, runId });
    if (!snapshot) continue;
    taken.push({ workflowName, runId, snapshot });
    await store.deleteWorkflowRunById({ workflowName, runId });
  }
  const step = taken[0]?.snapshot.context[STEP] as { suspendPayload?: { suspendedToolRunId?: string } } | undefined;
  const inner = step?.suspendPayload?.suspendedToolRunId;
  return inner ? [...taken, ...(await take(store, inner))] : taken;
}

export async function restoreSnapshots(agent: MastraAgent, snapshots: Snapshot[]): Promise<void> {
  for (const snapshot of snapshots) await (await storeOf(agent)).persistWorkflowSnapshot(snapshot);
}

async function storeOf(agent: MastraAgent): Promise<WorkflowsStorage> {
  const store = await agent.getMastraInstance()?.getStorage()?.getStore('workflows');
  if (!store) {
    throw new Error(
      `A subagent of "${agent.name}" cannot pause unless you register that agent: new Mastra({ agents }).`,
    );
  }
  return store;
}
