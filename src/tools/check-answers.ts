import { isApproval, isModuleCall } from '../approvals/decisions.js';
import { answerForAgent, checkEdit, editOf } from '../approvals/edits.js';
import type { Approval } from '../protocol/approval.js';
import { refusal } from '../protocol/errors.js';
import { isRecord } from '../protocol/json.js';
import { approvalSchema, checkValue } from '../protocol/json-schema.js';
import type { StoredInterrupt } from '../sessions/stored-interrupt.js';
import type { ToolRunner } from './tool-runner.js';

export const NOT_EDITABLE = 'the arguments of this call cannot be edited';
const APPROVAL_FIELDS = ['approved', 'reason', 'editedArgs'];

/** Refuses a bad answer before anything is stored, so that it can be corrected. */
export async function checkAnswers(answered: StoredInterrupt[], tools: ToolRunner): Promise<void> {
  for (const entry of answered) {
    if (entry.answer?.status !== 'resolved') continue;
    const problem = await problemOf(entry, answerForAgent(entry).payload, tools);
    if (problem)
      throw refusal('invalid_answer', `resume: the payload for ${entry.interrupt.id} does not fit (${problem}).`);
  }
}

async function problemOf(entry: StoredInterrupt, payload: unknown, tools: ToolRunner): Promise<string | undefined> {
  if (!isApproval(entry)) return schemaProblem(entry, payload);
  const present = isRecord(payload)
    ? Object.fromEntries(Object.entries(payload).filter(([, value]) => value !== null))
    : payload;
  const problem = isModuleCall(entry)
    ? (await checkValue(approvalSchema(), present)).problem
    : await schemaProblem(entry, present);
  const { approved, editedArgs } = (present ?? {}) as Approval;
  if (problem || !approved) return problem;
  const unknown = unknownField(entry, present as Approval);
  if (unknown !== undefined) return `${unknown.slice(0, 100)} is not known; use one of ${APPROVAL_FIELDS.join(', ')}`;
  if (editedArgs === undefined) return undefined;
  const editProblem = isRecord(editedArgs) ? await problemOfEdit(entry, tools) : 'expected an object';
  return editProblem && `editedArgs: ${editProblem}`;
}

/**
 * A misspelt `editedArgs` must not run the call as it was. The schema cannot say so, since assistant-ui would then not
 * take it for an approval. An agent whose schema has other fields, or allows them, reads the payload itself.
 */
function unknownField({ interrupt: { responseSchema } }: StoredInterrupt, payload: Approval): string | undefined {
  const otherIn = (fields: object): string | undefined =>
    Object.keys(fields).find((key) => !APPROVAL_FIELDS.includes(key));
  const { properties, additionalProperties } = responseSchema ?? {};
  return isRecord(properties) && !otherIn(properties) && !additionalProperties ? otherIn(payload) : undefined;
}

async function schemaProblem({ interrupt }: StoredInterrupt, payload: unknown): Promise<string | undefined> {
  if (!interrupt.responseSchema) return undefined;
  const unusable = { problem: 'the responseSchema cannot be evaluated, so this interrupt can only be cancelled' };
  return (await checkValue(interrupt.responseSchema, payload).catch(() => unusable)).problem;
}

/** An edit is applied or refused. It is never accepted and then ignored. */
async function problemOfEdit(entry: StoredInterrupt, tools: ToolRunner): Promise<string | undefined> {
  const { continuation } = entry;
  const edit = editOf(entry);
  if (!edit) return NOT_EDITABLE;
  if (continuation.kind === 'tool')
    return continuation.editable === false ? NOT_EDITABLE : tools.checkEdit(continuation.toolName, entry, edit);
  if (continuation.kind !== 'framework-tool') return (await checkEdit(entry, edit)).problem;
  return continuation.parameters ? (await checkEdit(entry, edit, continuation.parameters)).problem : NOT_EDITABLE;
}
