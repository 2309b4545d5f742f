import { refusal } from '../../protocol/errors.js';
import { isRecord } from '../../protocol/json.js';
import { approvalSchema, checkValue } from '../../protocol/json-schema.js';
import type { StoredInterrupt } from '../../sessions/stored.js';
import type { ServerTool } from '../../tools/server-tool.js';
import type { Approval } from '../../tools/tool-result.js';

/** Whether the module raised this interrupt to have a call approved, as opposed to asking a question. */
export function isApproval({ continuation }: StoredInterrupt): boolean {
  return continuation.kind === 'framework-tool' || (continuation.kind === 'tool' && !continuation.asked);
}

/** Refuses a bad answer before anything is stored, so that it can be corrected. */
export async function checkAnswers(answered: StoredInterrupt[], tools: Map<string, ServerTool>): Promise<void> {
  for (const entry of answered) {
    if (entry.answer?.status !== 'resolved') continue;
    const problem = await (isApproval(entry) ? approvalProblem(entry, tools) : answerProblem(entry));
    if (problem)
      throw refusal('invalid_answer', `resume: the payload for ${entry.interrupt.id} does not fit (${problem}).`);
  }
}

async function answerProblem({ interrupt, answer }: StoredInterrupt): Promise<string | undefined> {
  if (!interrupt.responseSchema) return undefined;
  const unusable = { problem: 'the responseSchema cannot be evaluated, so this interrupt can only be cancelled' };
  return (await checkValue(interrupt.responseSchema, answer?.payload).catch(() => unusable)).problem;
}

async function approvalProblem(
  { answer, continuation }: StoredInterrupt,
  tools: Map<string, ServerTool>,
): Promise<string | undefined> {
  const payload: unknown = answer?.payload;
  const present = isRecord(payload)
    ? Object.fromEntries(Object.entries(payload).filter(([, value]) => value !== null))
    : payload;
  const { problem } = await checkValue(approvalSchema(), present);
  if (problem) return problem;
  const { approved, editedArgs } = present as Approval;
  if (!approved || editedArgs === undefined) return undefined;

  const schema =
    continuation.kind === 'tool'
      ? tools.get(continuation.toolName)?.schema
      : 'parameters' in continuation && continuation.parameters;
  if (!schema) return 'editedArgs: the arguments of this call cannot be edited';
  if (!isRecord(editedArgs)) return 'editedArgs: expected an object';
  const edit = await checkValue(schema, editedArgs);
  return edit.problem && `editedArgs: ${edit.problem}`;
}
