import { randomUUID } from 'node:crypto';
import type { Interrupt } from '@ag-ui/core';
import type { AguiQuestion, AguiRun } from '../interfaces/run.js';
import { digest } from '../protocol/json.js';
import { approvalSchema, assertCheckable, toJsonSchema, type JsonSchema } from '../protocol/json-schema.js';
import type { Continuation, GivenAnswer, RaisedInterrupt, StoredInterrupt } from '../sessions/stored-interrupt.js';
import { answerOf } from './decisions.js';

/** Unwinds the code that asked a question. */
export class Paused extends Error {
  constructor() {
    super('The run paused for an answer. Let this error pass.');
    this.name = 'Paused';
  }
}

/** The answers so far to the questions behind this interrupt, its own included. */
export function answersOf(entry: StoredInterrupt | undefined): GivenAnswer[] {
  const asked = entry && 'asked' in entry.continuation ? entry.continuation.asked : undefined;
  return asked ? [...asked.earlier, { ...answerOf(entry!), question: asked.question }] : [];
}

/** The interrupts that a run raises, each with what the server needs to continue it. */
export class InterruptCollector {
  readonly raised: RaisedInterrupt[] = [];

  constructor(
    private readonly agent: string,
    private readonly isStoredId: (id: string) => boolean,
  ) {}

  approval(
    toolCallId: string,
    continuation: Continuation & { toolName: string },
    details: { message?: string; expiresAt?: Date; parameters?: JsonSchema },
  ): void {
    // Clients see only the first of two calls that share an id, so the second must not ride on its approval.
    if (this.waitsFor(toolCallId)) return;
    const approvers = continuation.kind === 'tool' ? continuation.approvers : undefined;
    const interrupt = {
      reason: 'tool_call',
      toolCallId,
      message: details.message ?? `Allow the call to ${continuation.toolName}?`,
      // The requester's client has nothing to fill in if someone else decides.
      ...(approvers
        ? { metadata: { approvers: [...approvers] } }
        : { responseSchema: approvalSchema(details.parameters) }),
      expiresAt: details.expiresAt?.toISOString(),
    };
    this.raise(interrupt, continuation);
  }

  /** An `ask` that returns the earlier answers in order, and pauses at the first question that has none. */
  asker(
    given: GivenAnswer[],
    continuation: Continuation & { kind: 'tool' | 'question' },
    toolCallId?: string,
  ): AguiRun['ask'] {
    const earlier: GivenAnswer[] = [];
    let paused = false;
    return async <T>({ message, responseSchema, expiresAt }: AguiQuestion<T>): Promise<T | undefined> => {
      if (paused) throw new Paused();
      const question = digest(message);
      const answer = given[earlier.length];
      // A yes to one question is no yes to another.
      if (answer?.question === question) {
        earlier.push(answer);
        return answer.status === 'resolved' ? (structuredClone(answer.payload) as T) : undefined;
      }
      const schema = toJsonSchema(responseSchema);
      assertCheckable(schema);
      paused = true;
      const fields = { message, toolCallId, responseSchema: schema, expiresAt: expiresAt?.toISOString() };
      this.raise({ reason: 'input_required', ...fields }, { ...continuation, asked: { question, earlier } });
      throw new Paused();
    };
  }

  /** Takes over an interrupt from the agent's own closing event. */
  adopt(interrupt: Interrupt): void {
    const responseSchema =
      interrupt.responseSchema ?? (interrupt.reason === 'tool_call' ? approvalSchema() : undefined);
    const taken =
      !interrupt.id ||
      this.isStoredId(interrupt.id) ||
      this.raised.some((other) => other.interrupt.id === interrupt.id);
    this.raise(
      { ...interrupt, responseSchema },
      { kind: 'agent', sourceId: interrupt.id },
      taken ? undefined : interrupt.id,
    );
  }

  waitsFor(toolCallId: string): boolean {
    return this.raised.some(({ interrupt }) => interrupt.toolCallId === toolCallId);
  }

  private raise(interrupt: Omit<Interrupt, 'id'>, continuation: Continuation, id: string = randomUUID()): void {
    this.raised.push({ interrupt: { ...interrupt, id }, agent: this.agent, continuation });
  }
}
