import { contentToText, type AGUIEvent, type Message, type UserMessage } from '@ag-ui/core';
import type { AguiSettings } from '../../config/options.js';
import { refusal } from '../../protocol/errors.js';
import { callEvents, isConversation, messageEvents, openCalls } from '../../protocol/transcript.js';
import { ranToEnd, type Position } from '../../sessions/stored.js';
import type { RunRequest } from '../run-request.js';
import { readTranscript } from './client-transcript.js';
import { NewMessages } from './new-messages.js';
import { place } from './position.js';
import { settle, type Settlement } from './settlement.js';
import type { Segment, ThreadTree } from './thread-tree.js';

export interface RunPlan extends Settlement {
  /** The thread and the place in it that the plan was made for. The tree itself may grow meanwhile. */
  thread: string | undefined;
  seq: number;
  parent: Position | undefined;
  /** The key of the stored state there. */
  stateKey: string | undefined;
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
export function planRun(
  tree: ThreadTree,
  request: RunRequest,
  settings: AguiSettings,
  enqueued: boolean,
): RunPlan | RepeatedResume {
  const { input, full } = request;
  const transcript = readTranscript(input.messages, tree);
  const resume = (input.resume ?? []).filter(({ interruptId }) => tree.interrupt(interruptId));
  const hasConversation = input.messages.some(isConversation);
  const onlyUnknownAnswers = Boolean(input.resume?.length) && !resume.length && !transcript.fresh.length;
  if (onlyUnknownAnswers)
    throw refusal('unknown_interrupt', 'resume[0].interruptId: this thread has no such interrupt.');

  const { parent, users: sent, keptFrom } = place(tree, { transcript, resume, full, enqueued, hasConversation });
  const added = new NewMessages(tree, request, settings);
  const users = added.users(sent);
  const branch = tree.branch(parent);
  const tip = branch.at(-1);
  const lastRun = branch.findLast(({ run }) => run.runId !== undefined)?.run;
  const open = openCalls(branch.flatMap(({ messages }) => messages));
  const settlement = settle({
    tree,
    agent: request.agent.name,
    tip,
    lastRun,
    open,
    resume,
    results: transcript.results,
    movesOn: users.length > 0,
  });
  const received = settlement.received.map((result) => added.result(result));

  const acts =
    users.length ||
    received.length ||
    settlement.answeredNow.length ||
    settlement.interrupts.some((entry) => entry.started);
  if (resume.length && !acts && ranToEnd(lastRun?.status)) return { repeated: true, parent: parent! };

  const waiting = settlement.inherited.map(({ id }) => open.get(id)!);
  const stillWaits = settlement.pendingToolCallIds.length > 0 || settlement.interrupts.some(({ answer }) => !answer);
  const kept =
    keptFrom === undefined ? [] : branch.filter(({ run }) => run.seq >= keptFrom).flatMap(({ messages }) => messages);
  const resend = [
    ...lacking(input.messages, [...(stillWaits ? waiting.flatMap(callEvents) : []), ...kept.flatMap(callsAndResults)]),
    ...settlement.supplied.flatMap(messageEvents),
  ];
  // What a kept call did to the state is kept with it.
  const stateKey = tree.stateAt(keptFrom === undefined ? parent : { seq: parent!.seq });
  // On Node 20, an object that opens with a spread and then gains keys gets a hidden class of its own.
  return { thread: tree.thread, seq: tree.size + 1, parent, stateKey, branch, users, resend, ...settlement, received };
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
