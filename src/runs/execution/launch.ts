import { randomUUID } from 'node:crypto';
import type { AGUIEvent, Message } from '@ag-ui/core';
import { from, isObservable, mergeAll, Observable, throwError, type Subscription } from 'rxjs';
import type { AguiHandler, AguiInterceptor, InputChanges } from '../../interfaces/interceptor.js';
import type { AguiSettings } from '../../config/options.js';
import { jsonCopy } from '../../protocol/json.js';
import { EMPTY_STATE } from '../../protocol/state-document.js';
import type { NewRun, SessionRepository } from '../../sessions/session.repository.js';
import { nonEmpty, type StoredRun } from '../../sessions/stored.js';
import { turnText, type RunPlan } from '../planning/plan.js';
import { textDigest } from '../planning/position.js';
import type { ThreadCache } from '../planning/thread-cache.js';
import type { ThreadTree } from '../planning/thread-tree.js';
import { RunLog } from '../run-log.js';
import { stateOf, storedState, type RunRequest } from '../run-request.js';
import { LiveRun } from './live-run.js';
import type { LiveRuns } from './live-runs.js';
import { RunSource } from './run-source.js';

const TITLE_LENGTH = 80;

export interface LaunchServices {
  repository: SessionRepository;
  settings: AguiSettings;
  cache: ThreadCache;
  liveRuns: LiveRuns;
}

/** One attempt to begin a planned run, with the interceptors around it. */
export class Launch {
  private readonly log: RunLog;
  private readonly source: RunSource;
  private readonly sent: Record<string, string> = {};
  /** Events from before the run began. They must not begin it: an inner interceptor may yet redact the input. */
  private readonly early: AGUIEvent[] = [];
  private stateJson: string;
  private beginning?: Promise<LiveRun | undefined>;
  private live?: LiveRun;
  private subscription?: Subscription;
  private settle!: { resolve(begun: boolean): void; reject(error: unknown): void };

  constructor(
    private readonly services: LaunchServices,
    private readonly request: RunRequest,
    private readonly tree: ThreadTree,
    private readonly plan: RunPlan,
    private readonly givenState: string,
    private readonly interceptors: AguiInterceptor[],
    private readonly attach: (run: LiveRun) => void,
  ) {
    this.stateJson = givenState;
    this.log = new RunLog(request);
    this.source = new RunSource(
      request,
      plan,
      tree,
      { json: givenState, limit: services.settings.limits.stateBytes },
      interceptors,
      this.log,
    );
  }

  /** Resolves to false if the thread has changed since the plan was made. Rejects if the run was refused. */
  start(): Promise<boolean> {
    const outermost = this.interceptors.reduceRight<AguiHandler>(
      (next, interceptor) => this.around(interceptor, next),
      this.innermost(),
    );
    const whenLive = (action: (run: LiveRun) => void): void =>
      void (this.live ? action(this.live) : this.begin().then((run) => run && action(run)));
    return new Promise((resolve, reject) => {
      this.settle = { resolve, reject };
      this.subscription = outermost.handle().subscribe({
        next: (event) => (this.live ?? this.early).push(event),
        error: (error: unknown) => (this.beginning ? whenLive((run) => run.fail(error)) : this.giveUp(error)),
        // An interceptor may have answered without the agent; the run then begins for that answer.
        complete: () => whenLive((run) => run.complete()),
      });
    });
  }

  /** Refuses the run, unless it is too late for that. */
  giveUp(error: unknown): void {
    if (this.beginning) return;
    this.beginning = Promise.resolve(undefined);
    this.subscription?.unsubscribe();
    this.settle.reject(error);
  }

  private around(interceptor: AguiInterceptor, next: AguiHandler): AguiHandler {
    return {
      handle: (changes) => {
        try {
          this.change(changes);
          const result = interceptor.intercept(this.source.run, next);
          return isObservable(result) ? result : from(result).pipe(mergeAll());
        } catch (error) {
          return throwError(() => error);
        }
      },
    };
  }

  private innermost(): AguiHandler {
    let subscribed = false;
    const events = new Observable<AGUIEvent>((subscriber) => {
      // A retry would run approved tools again.
      if (subscribed) throw new Error('An interceptor subscribed to a run twice.');
      subscribed = true;
      void this.begin().then((live) => {
        if (!live || subscriber.closed) return;
        this.source.start({
          next: (event) => subscriber.next(event),
          complete: () => subscriber.complete(),
          records: live.writer.records(this.request.agent.adapter?.framework),
          commit: () => live.writer.commit(),
          announceState: this.stateJson !== (this.request.state?.json ?? EMPTY_STATE),
        });
      });
    });
    return {
      handle: (changes) => {
        this.change(changes);
        return events;
      },
    };
  }

  private change({ messages, state }: InputChanges = {}): void {
    if (messages === undefined && state === undefined) return;
    if (this.beginning) throw new Error('An interceptor changed the input after the run had begun.');
    const { internals } = this.source;
    if (state !== undefined) {
      this.stateJson = stateOf(state, this.services.settings.limits.stateBytes)?.json ?? EMPTY_STATE;
      internals.state.reset(this.stateJson);
    }
    if (messages === undefined) return;
    const changed = new Map(messages.map((message) => [message.id, message]));
    internals.newMessages = internals.newMessages.flatMap((message) => {
      const replacement = changed.get(message.id);
      // A call needs its result, so only user messages can be left out.
      if (!replacement) return message.role === 'user' ? [] : message;
      if (message.role === 'user' && replacement.content !== message.content)
        this.sent[message.id] ??= textDigest(message);
      const fixed = { role: message.role, ...(message.role === 'tool' && { toolCallId: message.toolCallId }) };
      return { ...jsonCopy(replacement), ...fixed } as Message;
    });
  }

  private begin(): Promise<LiveRun | undefined> {
    return (this.beginning ??= this.services.liveRuns
      .whileBeginning(() => this.store())
      .then(
        (live) => {
          if (!live) this.subscription?.unsubscribe();
          this.settle.resolve(live !== undefined);
          return live;
        },
        (error: unknown) => {
          this.subscription?.unsubscribe();
          this.settle.reject(error);
          return undefined;
        },
      ));
  }

  private async store(): Promise<LiveRun | undefined> {
    const { repository, settings, liveRuns, cache } = this.services;
    const { request, tree, source, stateJson, log } = this;
    const begun = this.newRun();
    const leasedAt = performance.now();
    const thread = await repository.begin(begun);
    if (thread === undefined) return undefined;

    tree.thread = thread;
    const onEnded = (stored: StoredRun | undefined): void => {
      if (stored) {
        tree.add(stored);
        cache.keep(request.key, tree);
        log.debug(`The run is ${stored.status} after ${Math.round(performance.now() - leasedAt)} ms`);
      }
      liveRuns.remove(live);
      this.subscription?.unsubscribe();
    };
    const lease = { thread, seq: begun.seq, token: begun.token };
    const live = new LiveRun(
      { request, source, tree, begun, lease, leasedAt, stateJson, log, onEnded },
      repository,
      settings,
    );
    liveRuns.add(live);
    live.announce(this.plan.resend);
    this.attach(live);
    this.live = live;
    for (const event of this.early.splice(0)) live.push(event);
    return live;
  }

  private newRun(): NewRun {
    const { request, plan } = this;
    const input = [...plan.supplied, ...this.source.internals.newMessages];
    const before = plan.stateKey;
    const state = this.stateJson === this.givenState ? request.state : storedState(this.stateJson);
    const stateKey = this.stateJson === this.givenState ? (state?.key ?? before) : state?.key;
    return {
      key: request.key,
      thread: plan.thread,
      seq: plan.seq,
      token: randomUUID(),
      runId: request.input.runId,
      agent: request.agent.name,
      title: titleOf(turnText(input, [])),
      parent: plan.parent,
      state: stateKey === before ? undefined : state,
      opening: {
        request: request.digest,
        input,
        sent: Object.keys(this.sent).length ? this.sent : undefined,
        resent: plan.resend.length || undefined,
        interrupts: nonEmpty(plan.interrupts),
        pendingToolCallIds: nonEmpty(plan.pendingToolCallIds),
        state: stateKey,
      },
    };
  }
}

function titleOf(text: string): string | undefined {
  const words = text
    .trimStart()
    .slice(0, 4 * TITLE_LENGTH)
    .replace(/[\s\p{Cc}]+/gu, ' ');
  return (
    words
      .trim()
      .slice(0, TITLE_LENGTH)
      .replace(/\p{Cs}/gu, '') || undefined
  );
}
