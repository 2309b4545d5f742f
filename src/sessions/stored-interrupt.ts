import type { Interrupt, ResumeEntry } from '@ag-ui/core';
import type { JsonSchema } from '../protocol/json-schema.js';
import type { InterruptStatus } from '../protocol/views.js';

export type Answer = Omit<ResumeEntry, 'interruptId'>;

/** Arguments as an editor posted them, and the call's arguments as that editor was shown them. */
export interface Edit {
  editedArgs?: unknown;
  shownArgs?: unknown;
}

/** An answer, with a digest of the question that it was given to. */
export type GivenAnswer = Answer & { question: string };

/** The digest of an open question, and the answers that led to it. */
export interface Asked {
  question: string;
  earlier: GivenAnswer[];
}

/** What continues when an interrupt is answered. None of this reaches a client. */
export type Continuation = {
  /** The call's arguments in the stream, before the interceptors. Absent if they equal `args`. */
  streamedArgs?: unknown;
} & (
  | {
      kind: 'tool';
      toolName: string;
      args: unknown;
      /** What the tool's schema makes of `args`. Absent if that is the same. */
      validatedArgs?: unknown;
      editable?: false;
      approvers?: string[];
      asked?: Asked;
    }
  | { kind: 'framework-tool'; toolName: string; args: unknown; parameters?: JsonSchema; data?: unknown }
  | { kind: 'question'; asked?: Asked }
  | { kind: 'agent'; sourceId: string }
);

/** What a run stores of an interrupt that it raises. It never changes. */
export interface RaisedInterrupt {
  interrupt: Interrupt;
  /** The agent that raised it, which alone can continue it. */
  agent: string;
  continuation: Continuation;
}

/** What has become of an interrupt. It changes only in the statement that begins a run. */
export interface InterruptState {
  /** The run that raised the interrupt. With `ordinal`, this is the row's key in its thread. */
  seq: number;
  /** Its place among that run's interrupts, from 0. */
  ordinal: number;
  status: InterruptStatus;
  /** Absent if it expired or was superseded before anyone answered. */
  answer?: Answer & Pick<Edit, 'shownArgs'>;
  /** The id of the user who answered. */
  decidedBy?: string;
  /** When the status stopped being `pending`. */
  decidedAt?: string;
  /** The run that acted on the decision. */
  resumedBy?: number;
}

export interface StoredInterrupt extends RaisedInterrupt, InterruptState {}
