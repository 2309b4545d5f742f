import { isDeepStrictEqual } from 'node:util';
import type { StandardSchemaV1 } from '@standard-schema/spec';
import { formatPath, isRecord, jsonCopy } from '../protocol/json.js';
import { checkValue, type Checked, type JsonSchema } from '../protocol/json-schema.js';
import type { Answer, Edit, RaisedInterrupt, StoredInterrupt } from '../sessions/stored-interrupt.js';
import { answerOf, approversOf, editedArgsOf } from './decisions.js';
import { childOf, findMask, withOriginals } from './hidden-values.js';

// An edit is stored and shown as it was posted, beside what its editor saw. Only the tool gets the hidden values back.

/** The edit that the interrupt was approved with. */
export function editOf(entry: StoredInterrupt): Edit | undefined {
  const editedArgs = editedArgsOf(entry);
  return editedArgs === undefined ? undefined : { editedArgs, shownArgs: entry.answer!.shownArgs };
}

/** What the editor would have seen without interceptors: an approver the validated arguments, and a user the thread's. */
function unhiddenArgs(entry: RaisedInterrupt): unknown {
  const { continuation } = entry;
  const args = 'args' in continuation ? continuation.args : undefined;
  if (continuation.kind === 'tool' && approversOf(entry)) return continuation.validatedArgs ?? args;
  return continuation.streamedArgs ?? args;
}

/** What the editor means: the edit, with the hidden values that it leaves as shown. */
export function intendedArgs(entry: RaisedInterrupt, { editedArgs, shownArgs }: Edit): unknown {
  const original = unhiddenArgs(entry);
  return shownArgs === undefined || original === undefined
    ? editedArgs
    : withOriginals(editedArgs, shownArgs, original);
}

/** The arguments to call the tool with. They are validated again, so a value must not go in as validation left it. */
export function argsAfterEdit(entry: RaisedInterrupt, edit: Edit): unknown {
  const { continuation } = entry;
  const intended = intendedArgs(entry, edit);
  return continuation.kind === 'tool' && approversOf(entry) && continuation.validatedArgs !== undefined
    ? withOriginals(intended, continuation.validatedArgs, continuation.args)
    : intended;
}

/** The answer with the arguments to call the tool with, for an agent that applies the edit itself. */
export function answerForAgent(entry: StoredInterrupt): Answer {
  const [answer, edit] = [answerOf(entry), editOf(entry)];
  if (!edit) return answer;
  return { ...answer, payload: { ...(answer.payload as object), editedArgs: argsAfterEdit(entry, edit) } };
}

/** Validates an edit, and refuses one that would not run as its editor meant it. */
export async function checkEdit(
  entry: RaisedInterrupt,
  edit: Edit,
  schema: StandardSchemaV1 | JsonSchema = {},
): Promise<Checked> {
  const [intended, args] = [intendedArgs(entry, edit), argsAfterEdit(entry, edit)];
  const mask = findMask(intended, edit.shownArgs, unhiddenArgs(entry) ?? edit.shownArgs);
  if (mask) return { problem: `${formatPath(mask)}: has a hidden value, so leave it as shown or write it in full` };
  const checked = await checkValue(schema, jsonCopy(args));
  if (checked.problem !== undefined) return checked;

  const validated = validatedJson(checked.value, args);
  // An approver's edit is the record of what ran. A user edits the schema's input, which the schema may transform.
  const isExact = approversOf(entry) !== undefined;
  const path = findLoss(intended, validated, isExact);
  if (!path || (!isExact && (await movesKeys(schema, args, validated)))) return checked;
  const cause = path.reduce(childOf, validated) === undefined ? 'drops this key' : 'would change this value';
  return { problem: `${formatPath(path)}: the tool's schema ${cause}` };
}

/** What validation made of `args`, as JSON. A value that has no JSON, such as one with a cycle, is shown as `args`. */
export function validatedJson(value: unknown, args: unknown): unknown {
  const replacer = (_key: string, each: unknown): unknown => {
    if (typeof each === 'bigint') return String(each);
    return each instanceof Set || each instanceof Map ? [...each] : each;
  };
  try {
    return JSON.parse(JSON.stringify(value, replacer));
  } catch {
    return args;
  }
}

/** The first key of `given` that `validated` lacks. With `isExact`, also the first value that differs. */
function findLoss(given: unknown, validated: unknown, isExact: boolean): (string | number)[] | undefined {
  const isList = Array.isArray(given) && Array.isArray(validated) && given.length === validated.length;
  if (!isList && !(isRecord(given) && isRecord(validated)))
    return validated === undefined || (isExact && !isDeepStrictEqual(given, validated)) ? [] : undefined;
  for (const [key, each] of Object.entries(given as object)) {
    const path = findLoss(each, childOf(validated, key), isExact);
    if (path) return [isList ? Number(key) : key, ...path];
  }
  return undefined;
}

/** Whether the keys that `validated` lacks have counted all the same, as they do if the schema renames them. */
async function movesKeys(schema: StandardSchemaV1 | JsonSchema, args: unknown, validated: unknown): Promise<boolean> {
  const without = await checkValue(schema, keptIn(validated, jsonCopy(args)));
  return without.problem !== undefined || !isDeepStrictEqual(validatedJson(without.value, args), validated);
}

function keptIn(validated: unknown, given: unknown): unknown {
  if (Array.isArray(given)) return given.map((item, at) => keptIn(childOf(validated, at), item));
  if (!isRecord(given) || !isRecord(validated)) return given;
  const kept = Object.entries(given).filter(([key]) => Object.hasOwn(validated, key));
  return Object.fromEntries(kept.map(([key, each]) => [key, keptIn(validated[key], each)]));
}
