import {
  AgentCapabilitiesSchema,
  InterruptSchema,
  MessageSchema,
  RunAgentInputSchema,
  TokenUsageSchema,
} from '@ag-ui/core/schemas';
import type { ApiResponseSchemaHost } from '@nestjs/swagger';
import { z } from 'zod/v4';
import type {
  ApprovalAnswer,
  ApprovalList,
  ApprovalView,
  CallView,
  Decision,
  ProgressEntry,
  RunEnding,
  TurnView,
  RunSummary,
  ThreadChanges,
  ThreadList,
  ThreadSummary,
  ThreadView,
} from '../../../src/index.js';

export type Schema = ApiResponseSchemaHost['schema'];

export function openApi(schema: z.ZodType): Schema {
  return z.toJSONSchema(schema, { target: 'openapi-3.0', io: 'input', unrepresentable: 'any' }) as Schema;
}

/** Makes the compiler insist on a schema for each field of the type that the route answers with. */
type Fields<T> = Record<keyof T, z.ZodType>;

const text = z.string();
const time = z.iso.datetime();
const status = z.enum(['queued', 'running', 'completed', 'interrupted', 'cancelled', 'failed']);
const ending = {
  status,
  error: z.object({ code: text, message: text }).optional(),
  cancelReason: z.enum(['stop', 'disconnect', 'superseded', 'time_limit', 'shutdown']).optional(),
} satisfies Fields<RunEnding>;
const turn = {
  messageId: text.optional(),
  runId: text,
  ...ending,
  result: z.unknown().optional(),
  branches: z.array(z.object({ runId: text, current: z.boolean() })).optional(),
  progress: z
    .array(
      z.object({
        after: text.optional(),
        ms: z.int().optional(),
        event: z.looseObject({ type: text }),
      } satisfies Fields<ProgressEntry>),
    )
    .optional(),
} satisfies Fields<TurnView>;
const decision = {
  status: z.enum(['pending', 'approved', 'denied', 'answered', 'cancelled', 'expired', 'superseded']),
  decidedBy: text.optional(),
  decidedAt: time.optional(),
  reason: text.optional(),
} satisfies Fields<Decision>;
const call = {
  toolCallId: text,
  status: z.enum(['pending', 'done', 'failed', 'not_run', 'unknown']),
  decision: z.object(decision).optional(),
  requestedArguments: text.optional(),
} satisfies Fields<CallView>;
const metadataValue = z.union([text, z.number(), z.boolean()]);
const summary = {
  threadId: text,
  title: text,
  agent: text,
  status,
  archived: z.boolean(),
  metadata: z.record(text, metadataValue),
  lockedKeys: z.array(text).optional(),
  createdAt: time,
  updatedAt: time,
} satisfies Fields<ThreadSummary>;

export const RUN_INPUT = openApi(RunAgentInputSchema);
export const RUN_STATUS = openApi(status);
export const CAPABILITIES = openApi(AgentCapabilitiesSchema);
export const REFUSAL = openApi(z.object({ statusCode: z.int(), error: text, message: text, code: text }));
export const THREAD_SUMMARY = openApi(z.object(summary));
export const THREAD_LIST = openApi(
  z.object({ threads: z.array(z.object(summary)), nextCursor: text.optional() } satisfies Fields<ThreadList>),
);
export const THREAD_CHANGES = openApi(
  z
    .object({
      title: text,
      archived: z.boolean(),
      metadata: z.record(text, metadataValue.nullable()),
      state: z.unknown(),
    } satisfies Fields<ThreadChanges>)
    .partial(),
);
export const THREAD = openApi(
  z.object({
    ...summary,
    messages: z.array(MessageSchema),
    turns: z.array(z.object(turn)),
    calls: z.array(z.object(call)),
    historyStartsAt: text.optional(),
    state: z.unknown(),
    interrupts: z.array(InterruptSchema),
    pendingToolCallIds: z.array(text),
    activeRunId: text.optional(),
    nextCursor: text.optional(),
  } satisfies Fields<ThreadView>),
);

const run = {
  runId: text,
  previousRunId: text.optional(),
  agent: text,
  ...ending,
  attempts: z.int(),
  usage: z.array(TokenUsageSchema),
  startedAt: time,
  dueAt: time.optional(),
  finishedAt: time.optional(),
} satisfies Fields<RunSummary>;

export const RUNS = openApi(z.object({ runs: z.array(z.object(run)) }));

const approvalStatus = decision.status.exclude(['answered']);
const object = z.record(text, z.unknown());
const approval = z.object({
  id: z.uuid(),
  agent: text,
  tool: text.optional(),
  args: z.unknown().optional(),
  message: text.optional(),
  editable: z.boolean(),
  parameters: object.optional(),
  approvers: z.array(text).optional(),
  requestedBy: text,
  ...decision,
  status: approvalStatus,
  editedArgs: object.optional(),
  outcome: call.status.optional(),
  createdAt: time,
  expiresAt: time.optional(),
  startedAt: time.optional(),
  finishedAt: time.optional(),
} satisfies Fields<ApprovalView>);

export const APPROVAL_FILTER = openApi(z.enum([...approvalStatus.options, 'all']));
export const APPROVAL = openApi(approval);
export const APPROVAL_LIST = openApi(
  z.object({ approvals: z.array(approval), nextCursor: text.optional() } satisfies Fields<ApprovalList>),
);
export const APPROVAL_ANSWER = openApi(
  z.object({
    approved: z.boolean(),
    reason: text.optional(),
    editedArgs: object.optional(),
  } satisfies Fields<ApprovalAnswer>),
);
