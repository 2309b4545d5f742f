import { Injectable } from '@nestjs/common';
import { AguiSettings } from '../../config/options.js';
import { MemoryBudget } from '../../memory/memory-budget.js';
import type { AdoptedRun } from '../../sessions/run.store.js';
import { SessionRepository } from '../../sessions/session.repository.js';
import { ActiveRun } from '../active/active-run.js';
import { ActiveRuns } from '../active/active-runs.js';
import type { RunCommand, RunScope } from '../command/run-command.js';
import { RunControl, shuttingDown } from '../command/run-control.js';
import { AgentRunner } from './agent-runner.js';
import { ContinuationLoader } from './continuation.js';
import { InterceptorChain } from './interceptor-chain.js';
import { RunPreparer } from './run-preparer.js';
import { RunExecutor, silentInterceptor, type Submission } from './run.executor.js';

/** Starts the next attempt of a durable run. It stands in for the executor's first four steps. */
@Injectable()
export class RunContinuer {
  constructor(
    private readonly repository: SessionRepository,
    private readonly settings: AguiSettings,
    private readonly loader: ContinuationLoader,
    private readonly preparer: RunPreparer,
    private readonly executor: RunExecutor,
    private readonly activeRuns: ActiveRuns,
    private readonly budget: MemoryBudget,
  ) {}

  /** Resolves once the run is under way again, or to nothing if its lease is lost. Rejects with a refusal. */
  async continue(adopted: AdoptedRun, scope: RunScope): Promise<(Submission & { kind: 'begun' }) | undefined> {
    const { repository, settings } = this;
    const { lease } = adopted;
    const command = commandOf(adopted);
    const control = new RunControl();
    const memory = this.budget.open(command.key);
    let chain: InterceptorChain | undefined;
    let run: ActiveRun | undefined;
    try {
      const { tree, plan } = await this.loader.plan(adopted, scope, memory.reserve);
      const continued = await this.loader.progress(adopted, scope);
      const outline = { command, scope, control, tree, lease, plan, continued };
      const planned = await this.preparer.prepare(outline, memory.reserve, adopted.input);
      const agent = new AgentRunner(planned, settings.limits.stateBytes);
      // The stored input already has the interceptors' changes.
      chain = new InterceptorChain(planned.interceptors, agent.run, () => undefined);
      if (planned.interceptors.length) await control.wait(chain.open(), settings.timing.leaseMs, silentInterceptor);
      if (continued.kept.length) chain.dropEarly();

      const startedAt = performance.now();
      if (!(await repository.runs.renew(lease)) || !(await repository.runs.checkpoint(lease, continued.checkpoint)))
        return undefined;
      // Its wake-up may have come before the run was here, and the next poll would be too late for the first tool.
      const stop = (await repository.runs.stopRequests()).find(({ uid }) => uid === lease.uid);
      if (stop) control.stop(stop.reason);
      if (this.activeRuns.isDraining) throw shuttingDown();
      control.begin([]);
      this.activeRuns.add(
        (run = new ActiveRun(command, control, lease, startedAt, true, repository, planned.blobs, settings)),
      );
      run.watch();
      const done = this.executor.complete({ planned, run, agent, chain }, () => memory.release());
      return { kind: 'begun', run: lease, done };
    } finally {
      if (!run) {
        chain?.close();
        memory.release();
      }
    }
  }
}

function commandOf({ lease, threadId, runId, agent, input, command }: AdoptedRun): RunCommand {
  const { actor, context, tools } = command;
  return {
    key: { ...lease.owner, threadId },
    actor,
    agent,
    input: { threadId, runId, context, tools, forwardedProps: command.forwardedProps as unknown, messages: [] },
    fullTranscript: false,
    requestDigest: input.requestDigest,
  };
}
