import { contentToText, type AGUIEvent, type Message, type RunAgentInput, type UserMessage } from '@ag-ui/core';
import { randomUUID } from 'node:crypto';
import { attachmentProblem, tidyAttachments, type AttachmentPolicy } from '../../protocol/attachments.js';
import { refusal } from '../../protocol/errors.js';
import { restoreAttachments } from '../../protocol/snapshot.js';
import { callEvents, messageEvents, openCalls } from '../../protocol/transcript.js';
import type { Position } from '../../sessions/stored.js';
import { readTranscript } from './client-transcript.js';
import { place } from './position.js';
import { settle, type Settlement } from './settlement.js';
import type { Segment, ThreadTree } from './thread-tree.js';

export interface PlanRequest {
  input: RunAgentInput;
  agent: string;
  attachments: AttachmentPolicy;
  maxIdLength: number;
  full: boolean;
}

export interface RunPlan extends Settlement {
  /** The thread and the place in it that the plan was made for. The tree itself may grow meanwhile. */
  thread: string | undefined;
  seq: number;
  parent: Position | undefined;
  branch: Segment[];
  users: UserMessage[];
  /** Stored calls and results that the client lacks. */
  resend: AGUIEvent[];
}

/** A resume that was carried out already gets the thread as it is at `parent`, and stores nothing. */
export interface RepeatedResume {
  repeated: true;
  parent: Position;
}

/** Turns a request into the run that it asks for, or refuses it. Reads the tree, and changes nothing. */
export function planRun(tree: ThreadTree, request: PlanRequest, enqueued: boolean): RunPlan | RepeatedResume {
  const { input, agent, full } = request;
  const transcript = readTranscript(input.messages, tree);
  const resume = (input.resume ?? []).filter(({ interruptId }) => tree.interrupt(interruptId));
  const hasConversation = input.messages.some(({ role }) => role === 'user' || role === 'assistant' || role === 'tool');
  const onlyUnknownAnswers = Boolean(input.resume?.length) && !resume.length && !transcript.fresh.length;
  if (onlyUnknownAnswers)
    throw refusal('unknown_interrupt', 'resume[0].interruptId: this thread has no such interrupt.');

  const { parent, users: sent, keptFrom } = place(tree, { transcript, resume, full, enqueued, hasConversation });
  const users = acceptable(sent, tree, request);
  const branch = tree.branch(parent);
  const tip = branch.at(-1);
  const open = openCalls(branch.flatMap(({ messages }) => messages));
  const settlement = settle({ tree, agent, tip, open, resume, results: transcript.results, movesOn: users.length > 0 });
  const received = settlement.received.map((result) => checked(result, tree, request));

  const acts =
    users.length ||
    received.length ||
    settlement.answeredNow.length ||
    settlement.interrupts.some((entry) => entry.started);
  const continued = tip?.run.status === 'completed' || tip?.run.status === 'interrupted';
  if (resume.length && !acts && continued) return { repeated: true, parent: parent! };

  const waiting = settlement.inherited.map(({ id }) => open.get(id)!);
  const stillWaits = settlement.pendingToolCallIds.length > 0 || settlement.interrupts.some(({ answer }) => !answer);
  const kept =
    keptFrom === undefined ? [] : branch.filter(({ run }) => run.seq >= keptFrom).flatMap(({ messages }) => messages);
  const resend = [
    ...lacking(input.messages, [...(stillWaits ? waiting.flatMap(callEvents) : []), ...kept.flatMap(callsAndResults)]),
    ...settlement.supplied.flatMap(messageEvents),
  ];
  return { ...settlement, thread: tree.thread, seq: tree.size + 1, received, parent, branch, users, resend };
}

/** The text that a planned run answers: its own, or that of the turn which it continues. */
export function turnText(input: Message[], branch: Segment[]): string {
  const isUser = (message: Message): message is UserMessage => message.role === 'user';
  const holder = input.some(isUser)
    ? input
    : (branch.findLast(({ messages }) => messages.some(isUser))?.messages ?? []);
  return holder
    .filter(isUser)
    .map(({ content }) => contentToText(content))
    .join('\n');
}

/** Only the last message can get the request refused: an earlier bad one was refused when it was the last. */
function acceptable(users: UserMessage[], tree: ThreadTree, request: PlanRequest): UserMessage[] {
  return users.flatMap((sent, index) => {
    try {
      const { subagentRunId: _claimed, ...message } = checked(sent, tree, request);
      if (message.id === '' || message.id.length > request.maxIdLength)
        return index < users.length - 1 ? [] : { ...message, id: randomUUID() };
      const clashes = tree.has(message.id) && tree.message(message.id)?.message.role !== 'user';
      return clashes ? { ...message, id: randomUUID() } : message;
    } catch (error) {
      if (index < users.length - 1) return [];
      throw error;
    }
  });
}

function checked<T extends Message>(sent: T, tree: ThreadTree, { input, attachments }: PlanRequest): T {
  const message = restoreAttachments(tidyAttachments(sent), (id) => tree.message(id)?.message);
  const problem = attachmentProblem(message, attachments);
  if (!problem) return message;
  const index = input.messages.findLastIndex(({ id }) => id === sent.id);
  throw refusal('unsupported_attachment', `messages[${index}].${problem}`);
}

function callsAndResults(message: Message): AGUIEvent[] {
  if (message.role === 'assistant') return messageEvents({ ...message, content: undefined });
  return message.role === 'tool' ? messageEvents(message) : [];
}

function lacking(transcript: Message[], events: AGUIEvent[]): AGUIEvent[] {
  if (!events.length) return events;
  const calls = new Set(
    transcript.flatMap((message) =>
      message.role === 'assistant' ? (message.toolCalls ?? []).map(({ id }) => id) : [],
    ),
  );
  const results = new Set(transcript.flatMap((message) => (message.role === 'tool' ? message.toolCallId : [])));
  return events.filter(
    (event) => !('content' in event ? results : calls).has((event as { toolCallId: string }).toolCallId),
  );
}
