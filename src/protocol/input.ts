import { PROTOCOL_VERSION, type RunAgentInput } from '@ag-ui/core';
import {
  ContextSchema,
  MessageSchema,
  ResumeEntrySchema,
  RunAgentInputSchema,
  ToolSchema,
  UserMessageSchema,
} from '@ag-ui/core/schemas';
import type { z } from 'zod/v4';
import { refusal } from './errors.js';
import { formatPath, isRecord, digest } from './json.js';
import { prunerFor } from './prune.js';
import type { RunIds } from './run-events.js';

const prune = prunerFor(RunAgentInputSchema);
const pruneUserMessage = prunerFor(UserMessageSchema);

const LISTS = { messages: MessageSchema, tools: ToolSchema, context: ContextSchema, resume: ResumeEntrySchema };
const LONG_LIST = 2000;
/** Makes zod 4.6 stop at the first problem of a list, at any depth. */
const FIRST_PROBLEM: z.core.ParseContextInternal<z.core.$ZodIssue> = { abortEarly: true, async: false };
const IGNORED = { id: '', role: 'system', content: '' };

/** Control characters and lone surrogates, which neither a URL nor a text column gives back as they came. */
const UNSTORABLE = /[\p{Cc}\p{Cs}]/u;

export function isStorableId(id: string): boolean {
  return id !== '' && !UNSTORABLE.test(id);
}

/** Validates a request body. Nulls count as absent, and what the protocol does not describe is left out. */
export function parseRunInput(body: unknown, maxIdLength: number): RunAgentInput {
  if (!isRecord(body)) throw refusal('invalid_input', 'body: expected a JSON object (RunAgentInput).');
  const pruned = prune(withoutRefused(body)) as Record<string, unknown>;
  if (body.messages === null || (body.messages === undefined && pruned.resume)) pruned.messages = [];
  checkLongLists(pruned);
  const { data, error } = RunAgentInputSchema.safeParse(pruned, FIRST_PROBLEM);
  if (error) throw refusal('invalid_input', describe(error.issues[0]));
  const input = data as RunAgentInput;

  // Only a newer major version may be refused. One that cannot be read must be served.
  if (Number(/^\s*(\d+)\.\d/.exec(input.protocolVersion ?? '')?.[1]) > 1) {
    throw refusal('invalid_input', 'protocolVersion: this server speaks 1.x.');
  }
  for (const field of ['threadId', 'runId'] as const) {
    checkIdLength(input[field], field, maxIdLength);
    if (!isStorableId(input[field])) throw refusal('invalid_input', `${field}: holds a control character.`);
  }
  checkLastUserMessage(body.messages, input, maxIdLength);
  return input;
}

/** The schemas use the app's zod. An older one collects every problem, which takes seconds for a long list of junk. */
function checkLongLists(input: Record<string, unknown>): void {
  for (const [field, schema] of Object.entries(LISTS)) {
    const list = input[field];
    if (!Array.isArray(list) || list.length < LONG_LIST) continue;
    for (const [index, entry] of list.entries()) {
      const issue = schema.safeParse(entry, FIRST_PROBLEM).error?.issues[0];
      if (issue) throw refusal('invalid_input', describe(issue, [field, index]));
    }
  }
}

/** Stock clients keep sending a message that was refused when it was the last. It gives up its role, not its index. */
function withoutRefused(body: Record<string, unknown>): object {
  const { messages } = body;
  if (!Array.isArray(messages)) return body;
  const wasRefused = (message: unknown, index: number): boolean => {
    if (
      index === messages.length - 1 ||
      !isRecord(message) ||
      message.role !== 'user' ||
      typeof message.content === 'string'
    )
      return false;
    const { data } = UserMessageSchema.safeParse(pruneUserMessage(message), FIRST_PROBLEM);
    return !data || data.content.length !== (message.content as unknown[]).length;
  };
  return {
    ...body,
    messages: messages.map((message: unknown, index) => (wasRefused(message, index) ? IGNORED : message)),
  };
}

/** An unknown role or part is harmless in old history, but here it would silently lose what the user said. */
function checkLastUserMessage(sent: unknown, input: RunAgentInput, maxIdLength: number): void {
  if (!Array.isArray(sent) || !sent.length) return;
  const path = `messages[${sent.length - 1}]`;
  const last = sent.at(-1) as { id: unknown; role: string; content: unknown };
  const kept = input.messages.at(-1);
  if (kept?.id !== last.id || kept?.role !== last.role) {
    throw refusal('invalid_input', `${path}.role: expected a role of the protocol, such as "user".`);
  }
  if (kept.role === 'user' && Array.isArray(last.content) && last.content.length !== kept.content.length) {
    throw refusal('unsupported_attachment', `${path}.content: holds a part or source of an unknown type.`);
  }
  checkIdLength(kept.id, `${path}.id`, maxIdLength);
}

function checkIdLength(id: string, path: string, maxIdLength: number): void {
  if (id === '') throw refusal('invalid_input', `${path}: must not be empty.`);
  if (id.length > maxIdLength)
    throw refusal('limit_exceeded', `${path}: longer than limits.idLength (${maxIdLength}).`);
}

function describe(issue: z.core.$ZodIssue, prefix: PropertyKey[] = []): string {
  const path = [...prefix, ...issue.path];
  const branches = issue.code === 'invalid_union' ? issue.errors.flat() : [];
  // Of a union's branches, the one that got furthest is the one that the sender meant.
  const inner = branches.find((branch) => branch.path.length);
  if (inner) return describe(inner, path);
  const types = branches.flatMap((branch) => (branch.code === 'invalid_type' ? branch.expected : []));
  return `${formatPath(path)}: ${types.length ? `expected ${types.join(' or ')}.` : issue.message}`;
}

/** A request with one user message. The same ids and text give the same one, so that a repeat joins its run. */
export function textInput({ threadId, runId }: RunIds, content: string): object {
  const messages = [{ id: digest(`${runId}\n${content}`).slice(0, 32), role: 'user', content }];
  return { threadId, runId, messages, protocolVersion: PROTOCOL_VERSION };
}
