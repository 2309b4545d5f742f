import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { InterceptorsService } from '../../agents/interceptors.service.js';
import { editsOf } from '../../approvals/decision-view.js';
import { editedArgsOf } from '../../approvals/decisions.js';
import { BlobsService } from '../../blobs/blobs.service.js';
import { RunBlobReader } from '../../blobs/run-blob-reader.js';
import { RunBlobWriter } from '../../blobs/run-blob-writer.js';
import { AguiSettings } from '../../config/options.js';
import { BranchReader } from '../../history/branch-reader.js';
import { readState } from '../../history/states.js';
import { ThreadCache } from '../../history/thread-cache.js';
import { RunsNotLoaded, ThreadTree } from '../../history/thread-tree.js';
import { MemoryBudget } from '../../memory/memory-budget.js';
import { isApproved } from '../../protocol/approval.js';
import { AguiException, runFailure, type SafeError } from '../../protocol/errors.js';
import { threadUrl } from '../../protocol/message-values.js';
import { errorEvent } from '../../protocol/run-events.js';
import { SessionRepository } from '../../sessions/session.repository.js';
import type { RunRef } from '../../sessions/stored.js';
import { checkAnswers } from '../../tools/check-answers.js';
import { ActiveRun } from '../active/active-run.js';
import { ActiveRuns } from '../active/active-runs.js';
import { excerptOf, type Ending } from '../active/excerpt.js';
import { RunQueue } from '../active/run-queue.js';
import { repeats, type RunCommand, type RunScope } from '../command/run-command.js';
import type { RunControl } from '../command/run-control.js';
import { windowKey } from '../planning/context-window.js';
import { branchForModel } from '../planning/model-branch.js';
import { NewMessages } from '../planning/new-messages.js';
import { planRun, type Repeat, type RunPlan } from '../planning/plan.js';
import { RunFollower } from '../streaming/run-follower.js';
import { AgentRunner } from './agent-runner.js';
import { InterceptorChain } from './interceptor-chain.js';
import { resumedCalls, type PlannedRun } from './planned-run.js';
import { InputDraft } from './run-input.js';
import { asStored, endingOf, type RunOutcome } from './run-outcome.js';
import { RunRecorder } from './run-recorder.js';
import { ThreadClaim, type ClaimServices } from './thread-claim.js';
import { TitlesService } from './titles.service.js';

/** What to follow: the run that has begun for a command, or what the command repeats. */
export type Submission = { kind: 'begun'; run: RunRef } | Repeat;

interface BegunRun {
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
    private readonly interceptors: InterceptorsService,
    private readonly blobs: BlobsService,
    private readonly titles: TitlesService,
    follower: RunFollower,
    budget: MemoryBudget,
  ) {
    this.claimServices = { queue, activeRuns, cache, follower, budget, settings };
  }

  /** Resolves once the run's input is committed; the run then goes on by itself. Rejects with a refusal. */
  async submit(command: RunCommand, scope: RunScope, control: RunControl): Promise<Submission> {
    const local = this.activeRuns.on(command.key);
    if (local && repeats(command, local.command.input.runId, local.command.requestDigest))
      return { kind: 'events', run: local.lease };
    const { capabilities, whenBusy, history } = scope.agent;
    const rules = { capabilities, settings: this.settings, windowKey: windowKey(command.agent, history) };
    // A message that will be refused must not first stop the run in progress.
    if (whenBusy === 'supersede')
      new NewMessages(new ThreadTree('', command.key), command.input.messages, rules).checkLast();

    const giveBackPlace = this.queue.reserve(command.key);
    const claim = new ThreadClaim(this.claimServices, command, control, whenBusy);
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
          const plan = planRun(tree, command, rules, claim.waited && whenBusy === 'enqueue');
          if (plan.kind !== 'run' && !cached) return plan;
          // 4. Begin: commit the input and the decisions. If the thread has changed since the load, plan again.
          if (plan.kind === 'run') begun = await this.begin(await this.prepare(claim, scope, tree, plan), claim);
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
    void this.complete(begun, release);
    return { kind: 'begun', run: begun.run.lease };
  }

  /** Gathers what the plan needs in order to run: its blobs, the state, the interceptors and earlier edits. */
  private async prepare(claim: ThreadClaim, scope: RunScope, tree: ThreadTree, stored: RunPlan): Promise<PlannedRun> {
    const { command, control } = claim;
    const { threadPk, owner } = tree;
    const lease = { threadPk, owner, seq: (stored.head?.seq ?? 0) + 1, uid: randomUUID(), token: randomUUID() };
    const reader = new RunBlobReader(this.blobs, owner, this.settings);
    const blobs = new RunBlobWriter(this.blobs, owner, reader, lease, threadUrl(scope.basePath, command.key.threadId));
    const plan = await reader.resolve({ ...stored, branch: branchForModel(stored.branch) }, claim.memory.reserve);
    const stateJson = plan.state?.json ?? (await readState(this.repository.threads, tree, plan.stateDigest));
    const input = new InputDraft(command, plan, stateJson, this.settings.limits.stateBytes);
    const interceptors = this.settings.interceptors.length ? await this.interceptors.resolve(scope.caller) : [];
    const edited = [...tree.interrupts, ...plan.interrupts.resumed].filter(
      (entry) => editedArgsOf(entry) !== undefined,
    );
    const shown = edited.length ? await this.interceptors.shown(scope.caller, command.key.threadId, edited) : [];
    const storedBranch = stored.branch;
    return {
      command,
      scope,
      control,
      tree,
      lease,
      plan,
      storedBranch,
      blobs,
      input,
      interceptors,
      shownEdits: editsOf(shown),
    };
  }

  /** Checks the answers, lets the interceptors see the input, and stores it. Undefined if the plan is out of date. */
  private async begin(planned: PlannedRun, claim: ThreadClaim): Promise<BegunRun | undefined> {
    const { command, control, lease, plan, blobs, input, interceptors } = planned;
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
      });
      await blobs.settle(isStored);
      if (!isStored) return undefined;
      this.activeRuns.add(
        (run = new ActiveRun(command, control, lease, startedAt, this.repository, blobs, this.settings)),
      );
      return { planned, run, agent, chain };
    } finally {
      if (!run) {
        chain.close();
        control.undoBegin();
      }
    }
  }

  private async complete(begun: BegunRun, release: () => void): Promise<void> {
    const { planned, run, agent, chain } = begun;
    const committed = this.streamAndCommit(begun).catch((error: unknown) => {
      run.keeper.lastError = error;
      run.keeper.lose('database_unavailable');
      return undefined;
    });
    const ending = await Promise.race([committed, run.lost.then(() => undefined)]);
    const outcome: RunOutcome = ending ? { committed: ending } : { lost: await this.whyLost(run) };

    if ('committed' in outcome) {
      const stored = asStored(planned, run.lease, planned.blobs.stored(planned.input.toStored()), outcome.committed);
      planned.tree.add([stored.run], stored.interrupts);
      this.cache.keep(run.command.key, planned.tree);
      this.titles.afterRun(planned, stored.run);
      run.log.debug(`The run is ${stored.run.status} after ${Math.round(performance.now() - run.startedAt)} ms`);
    } else {
      run.log.error('The run lost its lease', run.keeper.lastError ?? outcome.lost.message);
      if (!agent.closed) run.control.abort(outcome.lost);
    }
    chain.close();
    this.activeRuns.remove(run);
    release();
    run.close('committed' in outcome ? outcome.committed.closing.event : errorEvent(outcome.lost));
  }

  /** Resolves to what was committed, or to nothing if the lease is lost. */
  private async streamAndCommit({ planned, run, agent, chain }: BegunRun): Promise<Ending | undefined> {
    // 5. Stream: events go from the agent, through the interceptors, to the recorder, which publishes them.
    const recorder = new RunRecorder(planned, run, this.settings, agent, (from) =>
      this.branches.messages(planned.scope.caller, run.command.key.threadId, run.lease, from),
    );
    recorder.start();
    chain.connect(recorder, (events) => agent.start(events, run.writer));
    const recording = await recorder.recording;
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

  /** Deleting a thread also takes the lease from its run, which should not read as a crash. */
  private async whyLost({ keeper, command, lease }: ActiveRun): Promise<SafeError> {
    if (keeper.lost!.code !== 'run_lost') return keeper.lost!;
    const newest = await this.repository.runs.find(command.key).catch(() => lease);
    return runFailure(newest?.threadPk === lease.threadPk ? 'run_lost' : 'thread_not_found');
  }
}

function silentInterceptor(): Error {
  return new Error('An interceptor neither started nor refused the run.');
}
