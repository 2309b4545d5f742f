import { randomUUID } from 'node:crypto';
import { EventType, type Interrupt, type RunAgentInput, type TokenUsage } from '@ag-ui/core';
import type { StandardSchemaV1 } from '@standard-schema/spec';
import { Injectable } from '@nestjs/common';
import { fromEvent, lastValueFrom, mergeMap, NEVER, takeUntil, throwError } from 'rxjs';
import { ownerOf } from '../auth/caller.js';
import type { AguiCaller } from '../interfaces/user.js';
import { refusal } from '../protocol/errors.js';
import { textInput } from '../protocol/input.js';
import { checkValue } from '../protocol/json-schema.js';
import type { ClosingEvent } from '../protocol/stream-rules.js';
import { assistantTexts } from '../protocol/transcript.js';
import type { MetadataChanges } from '../protocol/views.js';
import { RunsService } from '../runs/runs.service.js';
import { ThreadsService } from '../threads/threads.service.js';

export interface InvokeOptions<Result = unknown> extends Partial<
  Pick<RunAgentInput, 'threadId' | 'runId' | 'state' | 'context' | 'forwardedProps'>
> {
  /** Checks the agent's result, and gives it its type. */
  schema?: StandardSchemaV1<unknown, Result>;
  metadata?: MetadataChanges;
  /** Stops the run, and rejects the call with the signal's reason. */
  signal?: AbortSignal;
}

interface Turn {
  threadId: string;
  runId: string;
  /** What the agent said, without its subagents. */
  text: string;
  usage: TokenUsage[];
}

/** A run that waits for an approval or an answer has no result yet. */
export type Invocation<Result = unknown> = Turn & { interrupts: Interrupt[] } & (
    { status: 'completed'; result: Result } | { status: 'interrupted'; result?: undefined }
  );

/** A run of `invoke` that began and gave no usable result. `code` is the run's, `cancelled` or `invalid_result`. */
export class AguiInvokeError extends Error {
  override readonly name = 'AguiInvokeError';
  readonly threadId: string;
  readonly runId: string;
  declare readonly text: string;

  constructor(
    readonly code: string,
    message: string,
    { threadId, runId, text }: Turn,
    options?: ErrorOptions,
  ) {
    super(message, options);
    this.threadId = threadId;
    this.runId = runId;
    // Not enumerable, so that logging the error does not log what was said.
    Object.defineProperty(this, 'text', { value: text });
  }
}

/** Runs one turn to its end, for callers that want a value instead of a stream. */
@Injectable()
export class Invoker {
  constructor(
    private readonly runs: RunsService,
    private readonly threads: ThreadsService,
  ) {}

  async invoke<Result>(
    caller: Required<AguiCaller>,
    agent: string,
    content: string,
    { schema, metadata, signal, ...given }: InvokeOptions<Result>,
  ): Promise<Invocation<Result>> {
    if (typeof content !== 'string') throw refusal('invalid_input', 'text must be a string.');
    if (schema && !Object(schema)['~standard']) throw refusal('invalid_input', 'schema must be a Standard Schema.');
    signal?.throwIfAborted();
    const [threadId, runId] = [given.threadId ?? randomUUID(), given.runId ?? randomUUID()];
    const input = { ...given, ...textInput({ threadId, runId }, content) };
    const aborted = signal ? fromEvent(signal, 'abort').pipe(mergeMap(() => throwError(() => signal.reason))) : NEVER;
    const frames = this.runs.run(caller, agent, input, { metadata, onDisconnect: 'cancel' });
    const last = await lastValueFrom(frames.pipe(takeUntil(aborted)));

    const closing = last.event as ClosingEvent;
    // From the store, which has the text as it was kept: a guardrail can take back what was streamed.
    const reading = this.threads.output({ ...ownerOf(caller.user), threadId }, runId);
    const succeeded = closing.type === EventType.RUN_FINISHED && closing.outcome?.type !== 'cancelled';
    // A run may have ended because its thread or the database went away, which its own error tells best.
    const output = await (succeeded ? reading : reading.catch(() => undefined));
    const texts = assistantTexts(output?.messages ?? []);
    const turn = { threadId, runId, text: texts.join('\n'), usage: closing.usage ?? [] };

    if (closing.type === EventType.RUN_ERROR) {
      const code = closing.code ?? 'agent_error';
      throw new AguiInvokeError(code, `The run of "${agent}" failed (${code}): ${closing.message}`, turn, {
        cause: last.cause,
      });
    }
    if (!succeeded) {
      const reason = String(closing.metadata?.cancelReason ?? 'stop');
      throw new AguiInvokeError('cancelled', `The run of "${agent}" was cancelled (${reason}).`, turn);
    }
    if (closing.outcome?.type === 'interrupt')
      return { ...turn, status: 'interrupted', interrupts: closing.outcome.interrupts };

    let result = output!.result;
    if (schema) {
      const checked = await checkValue(schema, result === undefined ? valueOf(texts.at(-1)) : result);
      if (checked.problem !== undefined) {
        const what = result === undefined ? `"${agent}" gave no result, and its text` : `The result of "${agent}"`;
        throw new AguiInvokeError('invalid_result', `${what} does not fit the schema: ${checked.problem}`, turn);
      }
      result = checked.value;
    }
    return { ...turn, status: 'completed', result: result as Result, interrupts: [] };
  }
}

/** What a text stands for: its JSON, which models like to put in a code fence, or else itself. */
function valueOf(text: string | undefined): unknown {
  const trimmed = text?.trim();
  try {
    return JSON.parse(trimmed?.replace(/^```(?:json)?([^]*)```$/i, '$1') ?? '');
  } catch {
    return trimmed;
  }
}
