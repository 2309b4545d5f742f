import { setImmediate } from 'node:timers/promises';
import { Injectable, type OnModuleDestroy } from '@nestjs/common';
import { InterceptorsService } from '../../agents/interceptors.service.js';
import { forClient } from '../../blobs/stored-messages.js';
import { AguiSettings } from '../../config/options.js';
import { withRevisedInput } from '../../history/thread-tree.js';
import { jsonCopy } from '../../protocol/json.js';
import { SessionRepository } from '../../sessions/session.repository.js';
import { messagesOf, ranToEnd, type StoredRun } from '../../sessions/stored.js';
import { RunLog } from '../command/run-log.js';
import type { PlannedRun } from './planned-run.js';
import { asTitle, userText } from './run-input.js';

const TIME_LIMIT_MS = 60_000;

/** Asks the app's `titles` function for a thread's title, once a run is committed. No run waits for it. */
@Injectable()
export class TitlesService implements OnModuleDestroy {
  private readonly inFlight = new Set<AbortController>();
  private isClosed = false;

  constructor(
    private readonly settings: AguiSettings,
    private readonly interceptors: InterceptorsService,
    private readonly repository: SessionRepository,
  ) {}

  onModuleDestroy(): void {
    this.isClosed = true;
    for (const controller of this.inFlight) controller.abort();
  }

  afterRun(planned: PlannedRun, run: StoredRun): void {
    if (!this.settings.titles || this.isClosed || !isAnswer(run)) return;
    const branch = planned.storedBranch;
    // A branch that does not begin at the root is the end of a long thread.
    if (branch[0]?.run.parent || branch.some((earlier) => isAnswer(earlier.run))) return;
    const controller = new AbortController();
    const timer = setTimeout(() => controller.abort(), TIME_LIMIT_MS).unref();
    const forget = (): void => {
      clearTimeout(timer);
      this.inFlight.delete(controller);
    };
    this.inFlight.add(controller);
    controller.signal.addEventListener('abort', forget);
    void this.write(planned, run, controller.signal)
      .catch((error: unknown) => {
        if (!this.isClosed) new RunLog(planned.command).error('The thread keeps its title, since titles failed', error);
      })
      .finally(forget);
  }

  private async write(
    { command, scope, lease, blobs, storedBranch }: PlannedRun,
    run: StoredRun,
    signal: AbortSignal,
  ): Promise<void> {
    // The run's readers get its closing event first.
    await setImmediate();
    const { threadId } = command.key;
    // A run that tries a failed one again has no user message of its own.
    const earlier = userText(run.input.messages) ? [] : withRevisedInput(storedBranch, run.output?.revisedInput);
    const asked = earlier.flatMap(({ messages }) => messages).findLast(({ role }) => role === 'user');
    // A copy, since this replica's cache holds the same messages.
    const messages = jsonCopy(forClient([...(asked ? [asked] : []), ...messagesOf(run)], blobs.threadUrl));
    const text = userText(messages);
    const request = { user: scope.caller.user, agent: command.agent, threadId, text, messages, signal };
    const written = await this.settings.titles!(request);
    if (!written) return;
    if (typeof written !== 'string') throw new TypeError('The titles function must return text or nothing.');
    // Before it is shortened, so that a cut cannot hide a match from a redaction.
    const title = asTitle((await this.interceptors.interceptValue(scope.caller, threadId, 'title', written)) as string);
    signal.throwIfAborted();
    if (title) await this.repository.threads.suggestTitle(lease, title);
  }
}

/** Input that the agent kept from its model must not reach another for a title. */
function isAnswer({ runId, status, output }: StoredRun): boolean {
  return runId !== undefined && ranToEnd(status) && !output?.withheld;
}
