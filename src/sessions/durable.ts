import type { AGUIEvent, RunAgentInput } from '@ag-ui/core';
import type { InheritedCall } from '../protocol/call-rules.js';
import type { ResultStatus } from '../protocol/call-status.js';
import type { GivenAnswer, RaisedInterrupt } from './stored-interrupt.js';

// What a durable run stores until it ends, so that another replica can continue it.

/** The parts of a run's request and plan that its input does not hold. */
export interface DurableCommand extends Pick<RunAgentInput, 'context' | 'forwardedProps' | 'tools'> {
  actor: string;
  basePath: string;
  /** How many of the input's messages are results that the server gave. */
  syntheticResults: number;
  inheritedCalls: InheritedCall[];
  waits: boolean;
  /** The ids of the interrupts that the run leaves open, and of those that it acts on. */
  held: string[];
  resumed: string[];
}

/** What a resumed call already has, so that it does not pause for it again. */
export interface ResumeGrant {
  approved?: boolean;
  /** The approver, unless that is the requester. */
  approvedBy?: string;
  /** If that approver changed the arguments: the roles by which they decided. */
  editedAs?: string[];
  answers?: GivenAnswer[];
}

/** A call that is noted before its tool starts. */
export interface RecordedCall {
  toolCallId: string;
  toolName: string;
  args: unknown;
  grant?: ResumeGrant;
  /** Absent while the tool is at work. */
  result?: { status: ResultStatus; content: string };
  /** The tool's changes to the state. A key without a value was removed. */
  updates?: [key: string, value?: unknown][];
  /** The call as clients saw it, once a new attempt has taken it off their screens. */
  shown?: AGUIEvent[];
  /** The thread has the call and a result. It is noted only in case the agent makes it again. */
  isAnswered?: boolean;
}

/** Messages of a run, with the adapter's own form of them if it gave one. */
export interface CheckpointedStretch {
  ids: string[];
  items?: string;
}

export interface Checkpoint {
  /** The last event that a new attempt keeps. */
  event: number;
  /** The events that earlier attempts took back: those after the first id, up to and with the second. */
  dropped: [after: number, until: number][];
  /** The agent makes its calls after the checkpoint again by itself. Otherwise the module settles them. */
  repeats: boolean;
  stretches: CheckpointedStretch[];
  /** The agent's state as JSON, where it may differ from the one in the journal. */
  state?: string;
  /** The calls that have started, and whose results the kept events lack. */
  calls: RecordedCall[];
  /** The open calls that are known not to have started, unless `calls` has them. */
  moduleCalls: string[];
  raised: RaisedInterrupt[];
  aliases?: Record<string, string>;
  /** The adapter was started with the answers in `run.resume`, and may have acted on them. */
  usedAnswers?: boolean;
  /** The kept messages whose text no guardrail has checked. A new attempt takes that text back. */
  unchecked?: string[];
  /** What guardrails keep from the model. */
  withheld?: string[];
  masks?: [text: string, masked: string][];
}
