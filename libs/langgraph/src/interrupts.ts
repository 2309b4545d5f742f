import { isDeepStrictEqual } from 'node:util';
import type { Interrupt, ResumeEntry } from '@ag-ui/core';
import type { StructuredToolInterface } from '@langchain/core/tools';
import { toJsonSchema } from '@langchain/core/utils/json_schema';
import type { AguiRun } from '../../../src/index.js';
import {
  answerTo,
  approvalDecision,
  approvalInterrupt,
  parseArguments,
  questionInterrupt,
  type AgentWriter,
  type JsonSchema,
} from '../../adapter/src/index.js';
import { DEFERRED } from './run-tools.js';
import type { Wait } from './types.js';

export interface RaisedInterrupt {
  id: string;
  value?: unknown;
  response_schema?: JsonSchema;
}

interface Action {
  name: string;
  args: unknown;
  description?: string;
}

/** The two values that `humanInTheLoopMiddleware` interrupts with. */
interface BatchedReview {
  actionRequests: Action[];
  reviewConfigs: { allowedDecisions: string[]; argsSchema?: JsonSchema }[];
}
type SingleReview = Action & { type: 'tool_approval'; tool_call_id: string };

/** Stands for a pause at `interruptBefore` or `interruptAfter`, which has no id. Resume maps need 32 hex digits. */
export const BREAKPOINT = '0'.repeat(32);

export function describeInterrupt(
  { id, value, response_schema: responseSchema }: RaisedInterrupt,
  calls: AgentWriter['calls'],
  tools: StructuredToolInterface[] = [],
): { wait: Wait; interrupts: Interrupt[] } {
  if (value === DEFERRED) return { wait: { kind: 'deferred', id }, interrupts: [] };
  if (id === BREAKPOINT) return { wait: { kind: 'question', id }, interrupts: [{ id, reason: 'breakpoint' }] };

  const reviewed = reviewedCalls(value, responseSchema, calls);
  if (reviewed.length === 0) {
    return {
      wait: { kind: 'question', id },
      interrupts: [questionInterrupt(value, { id, responseSchema, metadata: { value } })],
    };
  }
  const interrupts = reviewed.map(({ callId, name, description, editable, argsSchema }) => {
    const schema = tools.find((tool) => tool.name === name)?.schema;
    const parameters = argsSchema ?? (schema ? (toJsonSchema(schema) as JsonSchema) : { type: 'object' });
    return approvalInterrupt({
      id: `${id}:${callId}`,
      toolCallId: callId,
      message: description,
      parameters: editable ? parameters : undefined,
    });
  });
  const batched = 'actionRequests' in (value as object);
  return {
    wait: { kind: 'review', id, batched, calls: reviewed.map(({ callId, name }) => ({ id: callId, name })) },
    interrupts,
  };
}

function reviewedCalls(
  value: unknown,
  responseSchema: JsonSchema | undefined,
  calls: AgentWriter['calls'],
): (Action & { callId: string; editable: boolean; argsSchema?: JsonSchema })[] {
  const review = (value ?? {}) as Partial<BatchedReview & SingleReview>;
  if (review.type === 'tool_approval' && review.tool_call_id) {
    const editable = JSON.stringify(responseSchema ?? {}).includes('"edited_action"');
    return [{ ...(review as SingleReview), callId: review.tool_call_id, editable }];
  }
  if (!Array.isArray(review.actionRequests) || !review.reviewConfigs) return [];

  // A batch lists its calls in order, without their ids.
  const candidates = [...calls].filter(([, call]) => call.phase !== 'answered');
  const matched = review.actionRequests.flatMap((action, position) => {
    const named = candidates.filter(([, call]) => call.name === action.name);
    const found =
      named.find(([, call]) => isDeepStrictEqual(parseArguments(call.arguments), action.args)) ?? named.at(0);
    if (!found) return [];
    candidates.splice(candidates.indexOf(found), 1);
    const { allowedDecisions, argsSchema } = review.reviewConfigs![position];
    return [{ ...action, callId: found[0], editable: allowedDecisions.includes('edit'), argsSchema }];
  });
  return matched.length === review.actionRequests.length ? matched : [];
}

/** LangGraph's resume map, or nothing if an answer is missing or a question was cancelled. */
export function resumeMap(waits: Wait[], run: AguiRun): Record<string, unknown> | undefined {
  const map: Record<string, unknown> = {};
  for (const wait of waits) {
    if (wait.kind === 'deferred') map[wait.id] = true;
    else if (wait.kind === 'question') {
      const answer = answerTo(run, wait.id);
      if (answer?.status !== 'resolved') return undefined;
      map[wait.id] = answer.payload ?? null;
    } else {
      const given = wait.calls.map((call) => answerTo(run, `${wait.id}:${call.id}`));
      if (given.includes(undefined)) return undefined;
      const decisions = given.map((answer, index) => decisionOf(answer!, wait.calls[index].name, wait.batched));
      map[wait.id] = wait.batched ? { decisions } : decisions[0];
    }
  }
  return map;
}

function decisionOf(answer: ResumeEntry, name: string, batched: boolean): object {
  const decision = approvalDecision(answer);
  if (!decision.approved) return { type: 'reject', message: decision.message };
  const { editedArgs } = decision;
  if (editedArgs === undefined) return { type: 'approve' };
  return { type: 'edit', [batched ? 'editedAction' : 'edited_action']: { name, args: editedArgs } };
}
