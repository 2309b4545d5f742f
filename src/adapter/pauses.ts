import { randomUUID } from 'node:crypto';
import type { Interrupt, ResumeEntry, UserMessage } from '@ag-ui/core';
import type { AdapterContext, HistoryMessage } from '../interfaces/adapter.js';
import type { AguiRun } from '../interfaces/run.js';
import { digest } from '../protocol/json.js';
import { approvalSchema, type JsonSchema } from '../protocol/json-schema.js';
import { adapterError } from './errors.js';

type InterruptFields = Partial<Omit<Interrupt, 'reason'>>;

/** Pass the tool's `parameters` only if the adapter applies `editedArgs`. Without them the module refuses an edit. */
export function approvalInterrupt({
  id = randomUUID(),
  parameters,
  ...fields
}: InterruptFields & { toolCallId: string; parameters?: JsonSchema }): Interrupt {
  return { ...fields, id, reason: 'tool_call', responseSchema: approvalSchema(parameters) };
}

/** `asked` is the value that the framework paused with. It gives the message if it is a string or has a `message`. */
export function questionInterrupt(asked: unknown, { id = randomUUID(), ...fields }: InterruptFields): Interrupt {
  const message = typeof asked === 'string' ? asked : (asked as { message?: unknown } | undefined)?.message;
  return { ...fields, id, reason: 'input_required', ...(typeof message === 'string' && { message }) };
}

/** The checked answer to any of these interrupts. */
export function answerTo({ resume }: AguiRun, ...interruptIds: string[]): ResumeEntry | undefined {
  return resume.find(({ interruptId }) => interruptIds.includes(interruptId));
}

/**
 * Whether a pause can be continued, given the messages `since` it. A new user message ends the pause, unless the
 * request also answers it: then the message is `held`, for the model to read after the paused work.
 */
export function afterPause({ resume }: AguiRun, since: HistoryMessage[]): { open: boolean; held: UserMessage[] } {
  const users = since.filter((message) => message.role === 'user');
  const open = since.every(({ role }) => role !== 'assistant') && (users.length === 0 || resume.length > 0);
  return { open, held: open ? users : [] };
}

/**
 * Records that this run acts on its answers, and throws if an earlier run did. An answer that names no call comes
 * again when a client repeats it after a failure or a stop, and a graph would then repeat the work behind the question.
 * `pauseId` tells apart pauses that use the same interrupt ids.
 */
export async function claimAnswers({ run, records }: AdapterContext, pauseId: string): Promise<void> {
  const keys = run.resume.map(({ interruptId }) => `answer/${digest(JSON.stringify([pauseId, interruptId]))}`);
  if (keys.length === 0) return;
  const [claimed] = await records.list(...keys);
  // A durable run's next attempt goes on with the work that the answers began.
  if (claimed && run.attempt > 1 && claimed[1] === JSON.stringify(run.runId)) return;
  if (claimed) throw adapterError('answer_used', `The run ${claimed[1]} got this answer, and did not finish.`);
  await records.put(keys.map((key) => [key, JSON.stringify(run.runId)]));
}
