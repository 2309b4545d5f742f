import { randomUUID } from 'node:crypto';
import { Injectable, Optional } from '@nestjs/common';
import { approvalChanges, loadDecided, type Decided } from '../../approvals/records.js';
import { AguiSettings } from '../../config/options.js';
import { BranchReader } from '../../history/branch-reader.js';
import { ThreadCache } from '../../history/thread-cache.js';
import { RunsNotLoaded, ThreadTree } from '../../history/thread-tree.js';
import { MemoryBudget } from '../../memory/memory-budget.js';
import { isApproved } from '../../protocol/approval.js';
import { AguiException, runFailure, type SafeError } from '../../protocol/errors.js';
import { errorEvent } from '../../protocol/run-events.js';
import { SessionRepository } from '../../sessions/session.repository.js';
import type { RunRef } from '../../sessions/stored.js';
import { checkAnswers } from '../../tools/check-answers.js';
import { ActiveRun } from '../active/active-run.js';
import { ActiveRuns } from '../active/active-runs.js';
import { excerptOf, type Ending } from '../active/excerpt.js';
import { RunQueue } from '../active/run-queue.js';
import { JobQueue } from '../command/job-queue.js';
import { repeats, type RunCommand, type RunScope } from '../command/run-command.js';
import type { RunControl } from '../command/run-control.js';
import { windowKey } from '../planning/context-window.js';
import { NewMessages } from '../planning/new-messages.js';
import { planRun, type Repeat, type RunPlan } from '../planning/plan.js';
import { RunFollower } from '../streaming/run-follower.js';
import { AgentRunner } from './agent-runner.js';
import { durableCommand } from './continuation.js';
import { InterceptorChain } from './interceptor-chain.js';
import { resumedCalls, type PlannedRun } from './planned-run.js';
import { asStored, endingOf, type RunOutcome } from './run-outcome.js';
import { RunPreparer } from './run-preparer.js';
import { RunRecorder } from './run-recorder.js';
import { ThreadClaim, type ClaimServices } from './thread-claim.js';
import { TitlesService } from './titles.service.js';

/** What to follow: the run that has begun for a command, or what the command repeats. `done` is for this replica's part. */
export type Submission = { kind: 'begun'; run: RunRef; done: Promise<void> } | Repeat;

export interface BegunRun {
  planned: PlannedRun;
  run: ActiveRun;
  agent: AgentRunner;
  chain: InterceptorChain;
}

/** Takes a command through claim, load, plan, begin, stream and commit. */
@Injectable()
export class RunExecutor {
  private readonly claimServices: ClaimServices;

  constructor(
    private readonly repository: SessionRepository,
    private readonly settings: AguiSettings,
    private readonly cache: ThreadCache,
    private readonly branches: BranchReader,
    private readonly queue: RunQueue,
    private readonly activeRuns: ActiveRuns,
    private readonly preparer: RunPreparer,
    private readonly titles: TitlesService,
    follower: RunFollower,
    budget: MemoryBudget,
    @Optional() private readonly jobs?: JobQueue,
  ) {
    this.claimServices = { queue, activeRuns, cache, follower, budget, settings };
  }

  /** Resolves once the run's input is committed; the run then goes on by itself. Rejects with a refusal. */
  async submit(command: RunCommand, scope: RunScope, control: RunControl): Promise<Submission> {
    const local = this.activeRuns.on(command.key);
    if (local && repeats(command, local.command.input.runId, local.command.requestDigest))
      return { kind: 'events', run: local.lease };
    const { capabilities, history } = scope.agent;
    // A worker does not wait with its job in hand, and stops no other run.
    const whenBusy = scope.queued ? 'reject' : scope.agent.whenBusy;
    const rules = { capabilities, settings: this.settings, windowKey: windowKey(command.agent, history) };
    // A message that will be refused must not first stop the run in progress.
    if (whenBusy === 'supersede')
      new NewMessages(new ThreadTree('', command.key), command.input.messages, rules).checkLast();

    const giveBackPlace = this.queue.reserve(command.key);
    const claim = new ThreadClaim(this.claimServices, command, control, whenBusy, scope.queued);
    const release = (): void => {
      giveBackPlace();
      claim.memory.release();
    };
    let begun: BegunRun | undefined;
    try {
      // 1. Claim: wait behind this replica's earlier commands for the thread.
      await claim.enter();
      // Planning on the cached thread saves a read. Interceptors and answers have effects, so they get the stored one.
      let cached = this.settings.interceptors.length || command.input.resume?.length ? undefined : claim.cached();
      for (let incomplete: ThreadTree | undefined; !begun; cached = undefined) {
        // 2. Load: read the thread's newest branch, once no run is in progress on it.
        const tree = cached ?? (await claim.load(incomplete));
        if (!(tree instanceof ThreadTree)) return tree;
        try {
          // 3. Plan: work out where the run continues, and what becomes of open interrupts and calls.
          const loading = loadDecided(this.repository.approvals, tree);
          const decided = loading && (await loading);
          const enqueued = Boolean(scope.queued) || (claim.waited && whenBusy === 'enqueue');
          const plan = planRun(tree, command, rules, enqueued, decided);
          if (plan.kind !== 'run' && !cached) return plan;
          // 4. Begin: commit the input and the decisions. If the thread has changed since the load, plan again.
          if (plan.kind === 'run') begun = await this.begin(claim, scope, tree, plan, decided);
        } catch (error) {
          // The request reaches into runs that were not loaded, so the next load reads more.
          if (error instanceof RunsNotLoaded) incomplete = tree;
          // A refusal that rests on the cache may not hold for the stored thread.
          else if (!cached || !(error instanceof AguiException) || error.getStatus() >= 500) throw error;
        }
      }
    } finally {
      claim.leave();
      if (!begun) release();
    }
    return { kind: 'begun', run: begun.run.lease, done: this.complete(begun, release) };
  }

  /** Checks the answers, lets the interceptors see the input, and stores it. Undefined if the plan is out of date. */
  private async begin(
    claim: ThreadClaim,
    scope: RunScope,
    tree: ThreadTree,
    outline: RunPlan,
    decided: Decided | undefined,
  ): Promise<BegunRun | undefined> {
    const { command, control } = claim;
    const { threadPk, owner } = tree;
    const uid = scope.queued?.uid ?? randomUUID();
    const lease = { threadPk, owner, seq: (outline.head?.seq ?? 0) + 1, uid, token: randomUUID() };
    const planned = await this.preparer.prepare(
      { command, scope, control, tree, lease, plan: outline },
      claim.memory.reserve,
    );
    const { plan, blobs, input, interceptors, durable } = planned;
    const agent = new AgentRunner(planned, this.settings.limits.stateBytes);
    const chain = new InterceptorChain(interceptors, agent.run, (changes) => {
      input.change(changes);
      if (changes.state !== undefined) agent.state.reset(input.stateJson);
    });
    let run: ActiveRun | undefined;
    try {
      if (plan.interrupts.answered.length) await checkAnswers(plan.interrupts.answered, agent.tools);
      claim.throwIfRefused();
      if (interceptors.length) await control.wait(chain.open(), this.settings.limits.runMs, silentInterceptor);

      const storedInput = await blobs.store(input.toStored());
      for (const edited of plan.edited) await blobs.replace(edited);
      claim.throwIfRefused();

      control.begin(resumedCalls(plan).flatMap(({ entry, call }) => (isApproved(entry.answer) ? call.sourceId : [])));
      const startedAt = performance.now();
      const isStored = await this.repository.runs.begin({
        key: command.key,
        lease,
        headUid: plan.head?.uid,
        headToken: plan.head?.token,
        runId: command.input.runId,
        agent: command.agent,
        title: input.title,
        metadata: command.metadata,
        parent: plan.parent,
        input: storedInput,
        state: input.state,
        interrupts: plan.interrupts.changed,
        approvals: approvalChanges(threadPk, plan.interrupts.changed, decided),
        command: durable ? durableCommand(command, scope, plan) : undefined,
        announce: this.jobs?.announces,
        queued: scope.queued !== undefined,
      });
      await blobs.settle(isStored);
      if (!isStored) return undefined;
      this.activeRuns.add(
        (run = new ActiveRun(command, control, lease, startedAt, durable, this.repository, blobs, this.settings)),
      );
      // Whoever waits for a background run may do so on any replica.
      if (scope.queued) run.watch();
      return { planned, run, agent, chain };
    } finally {
      if (!run) {
        chain.close();
        control.undoBegin();
      }
    }
  }

  /** Streams and commits a run that has begun or is continued, and then calls `release`. Never rejects. */
  async complete(begun: BegunRun, release: () => void): Promise<void> {
    const { planned, run, chain } = begun;
    const committed = this.streamAndCommit(begun).catch((error: unknown) => {
      run.keeper.lastError = error;
      run.keeper.lose('database_unavailable');
      return undefined;
    });
    const ending = await Promise.race([committed, run.left.then(() => undefined)]);
    const outcome: RunOutcome = ending ? { committed: ending } : await this.letGo(begun);

    if ('committed' in outcome) {
      const stored = asStored(planned, run.lease, planned.blobs.stored(planned.input.toStored()), outcome.committed);
      planned.tree.add([stored.run], stored.interrupts);
      if (!planned.continued) this.cache.keep(run.command.key, planned.tree);
      this.jobs?.runEnded();
      this.titles.afterRun(planned, stored.run);
      run.log.debug(`The run is ${stored.run.status} after ${Math.round(performance.now() - run.startedAt)} ms`);
    }
    chain.close();
    this.activeRuns.remove(run);
    release();
    if ('moved' in outcome) run.move();
    else run.close('committed' in outcome ? outcome.committed.closing.event : errorEvent(outcome.lost));
  }

  /** Resolves to what was committed, or to nothing if the lease is lost. */
  private async streamAndCommit({ planned, run, agent, chain }: BegunRun): Promise<Ending | undefined> {
    // 5. Stream: events go from the agent, through the interceptors, to the recorder, which publishes them.
    const recorder = new RunRecorder(planned, run, this.settings, agent, (from) =>
      this.branches.messages(planned.scope.caller, run.command.key.threadId, run.lease, from),
    );
    const kept = recorder.start();
    chain.connect(recorder, (events) => agent.start(events, run.writer, kept));
    const recording = await recorder.recording;
    if (run.isHandedOver) return undefined;
    // An interceptor can end the stream while the agent is still at work.
    if (!agent.closed) run.control.abort('stop');
    run.control.ended = true;

    // 6. Commit: one statement stores the output, the new interrupts and the rest of the journal.
    await run.largeValues.published;
    const whole = endingOf(planned, run, agent, recording);
    await run.writer.close();
    if (!run.writer.refused) {
      try {
        for (const id in whole.output.revisedInput) await planned.blobs.replace(planned.tree.message(id)!.message);
        const ending = await run.largeValues.storeEnding(whole);
        return (await run.writer.commit(ending)) ? ending : undefined;
      } catch (error) {
        run.log.error('The database refused the output of the run', error);
        run.writer.refused = true;
      }
    }
    const excerpt = excerptOf(whole, planned.input.toStored());
    return (await run.writer.commit(excerpt)) ? excerpt : undefined;
  }

  /** Ends this replica's part in a run that it cannot commit. A durable run then goes on elsewhere. */
  private async letGo({ planned, run, agent }: BegunRun): Promise<RunOutcome> {
    const { keeper, lease, writer } = run;
    if (run.isHandedOver) {
      await writer.flush();
      await writer.close();
      // If this fails, the lease runs out instead.
      const released = await keeper.write(() => this.repository.runs.release(lease)).catch(() => false);
      if (released) await this.jobs!.continue(lease, agent.run.attempt);
      return { moved: true };
    }
    const lost = await this.whyLost(run);
    run.log.error('The run lost its lease', keeper.lastError ?? lost.message);
    if (!agent.closed) run.control.abort(lost);
    return planned.durable && lost.code !== 'thread_not_found' ? { moved: true } : { lost };
  }

  /** Deleting a thread also takes the lease from its run, which should not read as a crash. */
  private async whyLost({ keeper, command, lease }: ActiveRun): Promise<SafeError> {
    if (keeper.lost!.code !== 'run_lost') return keeper.lost!;
    const newest = await this.repository.runs.find(command.key).catch(() => lease);
    return runFailure(newest?.threadPk === lease.threadPk ? 'run_lost' : 'thread_not_found');
  }
}

export function silentInterceptor(): Error {
  return new Error('An interceptor neither started nor refused the run.');
}
