import { isDeepStrictEqual } from 'node:util';
import type { AguiState } from '../interfaces/run.js';
import { jsonCopy } from '../protocol/json.js';
import { MISSING_RESULTS } from '../protocol/transcript.js';
import type { RecordedCall } from '../sessions/durable.js';

type Result = NonNullable<RecordedCall['result']>;

export const UNKNOWN: Result = { status: 'unknown', content: MISSING_RESULTS.unknown };

export interface LedgerHost {
  /** Once it resolves, either the ledger is stored or the run is aborted. */
  save(): Promise<void>;
  /** While the replica is letting go of the run: a promise that resolves once the run is aborted. */
  readonly leaving: Promise<void> | undefined;
}

/** The calls that a durable run has started since its checkpoint, so that no later attempt starts one again. */
export class CallLedger {
  private started: RecordedCall[] = [];

  constructor(
    /** The calls of earlier attempts that this one has not made again. */
    readonly earlier: RecordedCall[],
    private readonly state: AguiState,
    private readonly host: LedgerHost,
  ) {}

  get calls(): RecordedCall[] {
    return [...this.earlier, ...this.started];
  }

  get isIdle(): boolean {
    return this.started.every(({ result }) => result);
  }

  /** An earlier attempt's call of this tool with these arguments. A model that is asked again gives it another id. */
  find(toolName: string, args: unknown, toolCallId?: string): RecordedCall | undefined {
    if (!this.earlier.length) return undefined;
    const copy = jsonCopy(args);
    const same = this.earlier.filter((call) => call.toolName === toolName && isDeepStrictEqual(call.args, copy));
    return same.find((call) => call.toolCallId === toolCallId) ?? same[0];
  }

  /** Nothing unless an earlier attempt has started the call with this id. */
  earlierResult(toolCallId: string): Result | undefined {
    const call = this.earlier.find((each) => each.toolCallId === toolCallId);
    return call && (call.result ?? UNKNOWN);
  }

  /** What an earlier attempt's call came to. Nothing if there was none, or if its tool may simply run again. */
  replay(call: RecordedCall, idempotent: boolean): Result | undefined {
    const earlier = this.find(call.toolName, call.args, call.toolCallId);
    if (!earlier) return undefined;
    this.earlier.splice(this.earlier.indexOf(earlier), 1);
    if (!earlier.result && idempotent) return undefined;
    const result = earlier.result ?? UNKNOWN;
    this.started.push({ ...earlier, toolCallId: call.toolCallId, result });
    if (earlier.updates) this.state.update(Object.fromEntries(earlier.updates.map(([key, value]) => [key, value])));
    return result;
  }

  /** Resolves, once the call is stored, to the state for its tool. */
  async start(given: RecordedCall): Promise<AguiState> {
    const call = jsonCopy(given);
    if (!this.host.leaving) this.started.push(call);
    await (this.host.leaving ?? this.host.save());
    return {
      get: () => this.state.get(),
      update: (keys) => {
        this.state.update(keys);
        const updates = new Map(call.updates?.map((update) => [update[0], update]));
        for (const [key, value] of Object.entries(keys))
          updates.set(key, value === undefined ? [key] : jsonCopy([key, value]));
        call.updates = [...updates.values()];
      },
    };
  }

  /** Without a result, the tool waits for an answer, which it does before any effect. */
  end(toolCallId: string, result: Result | undefined): void {
    const call = this.started.find((each) => each.toolCallId === toolCallId && !each.result);
    if (call && result) call.result = result;
    else if (call) this.forget([call]);
    // A pause is stored too, so that a later attempt waits for its answer.
    if (call || !result) void this.host.save();
  }

  /** The calls that have ended, and that are not among those which the stream has left open. */
  reported(open: { has(toolCallId: string): boolean }): RecordedCall[] {
    return this.started.filter(({ toolCallId, result }) => result && !open.has(toolCallId));
  }

  /** The thread has a result for this call, so it need not be added if the agent does not make it again. */
  noteAnswered(toolCallId: string): void {
    for (const call of this.calls) if (call.toolCallId === toolCallId) call.isAnswered = true;
  }

  forget(calls: RecordedCall[]): void {
    this.started = this.started.filter((call) => !calls.includes(call));
  }
}
