import type { RunBlobWriter } from '../../blobs/run-blob-writer.js';
import type { Segment, ThreadTree } from '../../history/thread-tree.js';
import type { AguiInterceptor } from '../../interfaces/interceptor.js';
import type { InheritedCall } from '../../protocol/call-rules.js';
import type { Lease } from '../../sessions/stored.js';
import type { StoredInterrupt } from '../../sessions/stored-interrupt.js';
import type { RunCommand, RunScope } from '../command/run-command.js';
import type { RunControl } from '../command/run-control.js';
import type { RunPlan } from '../planning/plan.js';
import type { Continuation } from './continuation.js';
import type { InputDraft } from './run-input.js';

/** All that is known of a run before it begins. */
export interface PlannedRun {
  readonly command: RunCommand;
  readonly scope: RunScope;
  readonly control: RunControl;
  readonly tree: ThreadTree;
  readonly lease: Lease;
  /** Its messages and branch have the values of blobs inline, as the agent gets them. */
  readonly plan: RunPlan;
  /** The branch with its references to blobs. */
  readonly storedBranch: Segment[];
  readonly blobs: RunBlobWriter;
  readonly input: InputDraft;
  readonly interceptors: AguiInterceptor[];
  /** The arguments that approvers have changed on this thread, by call, as clients may see them. */
  readonly shownEdits: Map<string, string>;
  readonly hasWorkers: boolean;
  /** A run that began as durable stays so, whatever a later deploy says of its agent. */
  readonly durable: boolean;
  /** Present from a durable run's second attempt on. */
  readonly continued?: Continuation;
}

/** An interrupt that this run acts on, with the call that it holds. */
export interface ResumedCall {
  entry: StoredInterrupt;
  call: InheritedCall;
}

export function resumedCalls({ interrupts, inheritedCalls }: RunPlan): ResumedCall[] {
  return interrupts.resumed.flatMap((entry) => {
    const call = inheritedCalls.find(({ id }) => id === entry.interrupt.toolCallId);
    return call ? { entry, call } : [];
  });
}
