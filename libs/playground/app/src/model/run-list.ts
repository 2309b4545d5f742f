import type { AguiClient, RunSummary } from 'nestjs-agui/client';
import { problemOf, type Problem } from './problems.js';
import { Store } from './store.js';

/** A thread's runs, oldest first. Only this list has the queued ones, whose messages the thread gets when they begin. */
export class RunList {
  readonly view = new Store<{ runs: RunSummary[]; problem?: Problem }>({ runs: [] });
  private newestRead = 0;

  constructor(
    private readonly client: AguiClient,
    private readonly threadId: string,
  ) {}

  /** Whether a worker may begin or end a run without this page doing anything. */
  get expectsChange(): boolean {
    const { runs, problem } = this.view.get();
    return problem ? problem.isTransient : runs.some(isUnderway);
  }

  async refresh(): Promise<void> {
    const read = ++this.newestRead;
    const next = await this.client.listRuns(this.threadId).then(
      (runs) => ({ runs, problem: undefined }),
      (error: unknown) => ({ problem: problemOf(error) }),
    );
    if (read === this.newestRead) this.view.update(next);
  }

  async stop(runId: string): Promise<void> {
    await this.client.stop(this.threadId, runId).then(
      () => this.refresh(),
      (error: unknown) => this.view.update({ problem: problemOf(error) }),
    );
  }
}

export function isUnderway({ status }: Pick<RunSummary, 'status'>): boolean {
  return status === 'running' || status === 'queued';
}
