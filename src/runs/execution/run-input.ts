import { contentToText, type Message, type UserMessage } from '@ag-ui/core';
import { approvedCalls } from '../../approvals/records.js';
import { stateOf, storedState } from '../../history/states.js';
import type { InputChanges } from '../../interfaces/interceptor.js';
import { jsonCopy } from '../../protocol/json.js';
import type { Revision } from '../../protocol/revisions.js';
import { EMPTY_STATE } from '../../protocol/state-document.js';
import { nonEmpty, type RunInput, type StoredState } from '../../sessions/stored.js';
import type { RunCommand } from '../command/run-command.js';
import { textDigest } from '../planning/message-versions.js';
import type { RunPlan } from '../planning/plan.js';

const TITLE_LENGTH = 80;

/** The messages and the state that a run begins with. Interceptors can change both, and a guardrail the messages. */
export class InputDraft {
  /** The request's own messages. */
  newMessages: Message[];
  /** Absent while the state is the stored one, or empty. */
  state: StoredState | undefined;
  private stateDigest: string | undefined;
  private originalDigests?: Record<string, string>;
  private resentEvents: number | undefined;
  private readonly approvedCalls: RunInput['approvedCalls'];

  constructor(
    private readonly command: RunCommand,
    private readonly plan: RunPlan,
    public stateJson: string,
    private readonly stateLimit: number,
    /** What an earlier attempt of the run has stored. */
    stored?: RunInput,
  ) {
    this.originalDigests = stored?.originalDigests;
    this.resentEvents = stored?.resentEvents ?? (plan.resentEvents.length || undefined);
    this.approvedCalls = plan.head ? approvedCalls(plan.head.threadPk, plan.interrupts.resumed) : stored?.approvedCalls;
    this.newMessages = plan.newMessages;
    this.stateDigest = plan.state?.digest ?? plan.stateDigest;
    this.state = this.stateDigest === plan.stateDigest ? undefined : plan.state;
  }

  /** All that the run adds to its branch before the agent speaks. */
  get messages(): Message[] {
    return [...this.plan.syntheticResults, ...this.newMessages];
  }

  /** What a thread that has no title yet takes as one. */
  get title(): string | undefined {
    return titleOf(this.newMessages);
  }

  toStored(): RunInput {
    return {
      messages: this.messages,
      requestDigest: this.command.requestDigest,
      originalDigests: this.originalDigests,
      resentEvents: this.resentEvents,
      approvedCalls: this.approvedCalls,
      pendingToolCallIds: nonEmpty(this.plan.pendingToolCallIds),
      stateDigest: this.stateDigest,
    };
  }

  change({ messages, state }: InputChanges): void {
    if (state !== undefined) this.replaceState(stateOf(state, this.stateLimit)?.json ?? EMPTY_STATE);
    if (messages === undefined) return;
    const changed = new Map(messages.map((message) => [message.id, message]));
    this.newMessages = this.newMessages.flatMap((message) => {
      const replacement = changed.get(message.id);
      // A call needs its result, so only user messages can be left out.
      if (!replacement) return message.role === 'user' ? [] : message;
      if (message.role === 'user' && replacement.content !== message.content) this.noteOriginal(message);
      const fixed = { role: message.role, ...(message.role === 'tool' && { toolCallId: message.toolCallId }) };
      return { ...jsonCopy(replacement), ...fixed } as Message;
    });
  }

  /** False if the message is not one of this run's. */
  revise({ messageId, content, blocked }: Revision & { of: 'input' }): boolean {
    const index = this.newMessages.findIndex(({ id, role }) => id === messageId && role === 'user');
    if (index === -1) return false;
    const message = this.newMessages[index] as UserMessage;
    // Sent again, a blocked message counts as an edit, so that the guardrail judges it anew.
    if (!blocked) this.noteOriginal(message);
    this.newMessages = this.newMessages.with(index, { ...message, content });
    return true;
  }

  private replaceState(json: string): void {
    if (json === this.stateJson) return;
    this.stateJson = json;
    this.state = storedState(json);
    this.stateDigest = this.state?.digest;
  }

  /** The client goes on sending the text that it has, which must not be taken for an edit. */
  private noteOriginal(message: UserMessage): void {
    this.originalDigests = { [message.id]: textDigest(message), ...this.originalDigests };
  }
}

export function titleOf(messages: Message[]): string | undefined {
  return asTitle(userText(messages));
}

/** The start of the text, on one line. */
export function asTitle(text: string): string | undefined {
  const start = text.trimStart().slice(0, 4 * TITLE_LENGTH);
  const words = start.replace(/[\s\p{Cc}]+/gu, ' ').trim();
  return words.slice(0, TITLE_LENGTH).replace(/\p{Cs}/gu, '') || undefined;
}

export function userText(messages: Message[]): string {
  return messages.flatMap((message) => (message.role === 'user' ? contentToText(message.content) : [])).join('\n');
}
