import { randomUUID } from 'node:crypto';
import type { Interrupt } from '@ag-ui/core';
import type { AguiQuestion, AguiRun } from '../agents/run.js';
import { approvalSchema, toJsonSchema, type JsonSchema } from '../protocol/json-schema.js';
import type { Answer, Continuation, StoredInterrupt } from '../sessions/stored.js';

/** Unwinds the code that asked a question. */
export class Paused extends Error {
  constructor() {
    super('The run paused for an answer. Let this error pass.');
    this.name = 'Paused';
  }
}

/** The interrupts that a run raises, each with what the server needs to continue it. */
export class Pauses {
  readonly raised: StoredInterrupt[] = [];

  constructor(
    private readonly agent: string,
    private readonly isStoredId: (id: string) => boolean,
  ) {}

  approval(
    toolCallId: string,
    continuation: Continuation & { toolName: string },
    details: { message?: string; expiresAt?: Date; parameters?: JsonSchema },
  ): void {
    const interrupt = {
      reason: 'tool_call',
      toolCallId,
      message: details.message ?? `Allow the call to ${continuation.toolName}?`,
      responseSchema: approvalSchema(details.parameters),
      expiresAt: details.expiresAt?.toISOString(),
    };
    this.raise(interrupt, continuation);
  }

  /** An `ask` that returns the earlier answers in order, and pauses at the first question that has none. */
  asker(answers: Answer[], continuation: Continuation, toolCallId?: string): AguiRun['ask'] {
    let asked = 0;
    return <T>({ message, responseSchema, expiresAt }: AguiQuestion<T>): Promise<T | undefined> => {
      const index = asked++;
      if (index < answers.length) {
        return Promise.resolve(answers[index].status === 'resolved' ? (answers[index].payload as T) : undefined);
      }
      if (index === answers.length) {
        const schema = toJsonSchema(responseSchema);
        const question = { message, toolCallId, responseSchema: schema, expiresAt: expiresAt?.toISOString() };
        this.raise({ reason: 'input_required', ...question }, continuation);
      }
      return Promise.reject(new Paused());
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
