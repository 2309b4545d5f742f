import { Injectable, Optional } from '@nestjs/common';
import { InterceptorsService } from '../../agents/interceptors.service.js';
import { editsOf } from '../../approvals/decision-view.js';
import { editedArgsOf } from '../../approvals/decisions.js';
import { BlobsService } from '../../blobs/blobs.service.js';
import { RunBlobReader } from '../../blobs/run-blob-reader.js';
import { RunBlobWriter } from '../../blobs/run-blob-writer.js';
import { AguiSettings } from '../../config/options.js';
import { readState } from '../../history/states.js';
import { threadUrl } from '../../protocol/message-values.js';
import { SessionRepository } from '../../sessions/session.repository.js';
import type { Reserve, RunInput } from '../../sessions/stored.js';
import { JobQueue } from '../command/job-queue.js';
import { branchForModel } from '../planning/model-branch.js';
import type { PlannedRun } from './planned-run.js';
import { InputDraft } from './run-input.js';

type Outline = Pick<PlannedRun, 'command' | 'scope' | 'control' | 'tree' | 'lease' | 'plan' | 'continued'>;

/** Gathers what a plan needs in order to run: its blobs, the state, the interceptors and earlier edits. */
@Injectable()
export class RunPreparer {
  constructor(
    private readonly repository: SessionRepository,
    private readonly settings: AguiSettings,
    private readonly interceptors: InterceptorsService,
    private readonly blobs: BlobsService,
    @Optional() private readonly jobs?: JobQueue,
  ) {}

  /** `begun` is the stored input of a run that is continued. */
  async prepare(outline: Outline, reserve: Reserve, begun?: RunInput): Promise<PlannedRun> {
    const { command, scope, tree, lease, continued, plan: stored } = outline;
    const { threadId } = command.key;
    const reader = new RunBlobReader(this.blobs, tree.owner, this.settings);
    const blobs = new RunBlobWriter(this.blobs, tree.owner, reader, lease, threadUrl(scope.basePath, threadId));
    const plan = await reader.resolve({ ...stored, branch: branchForModel(stored.branch) }, reserve);
    const stateJson = plan.state?.json ?? (await readState(this.repository.threads, tree, plan.stateDigest));
    const interceptors = this.settings.interceptors.length ? await this.interceptors.resolve(scope.caller) : [];
    const edited = [...tree.interrupts, ...plan.interrupts.resumed].filter(
      (entry) => editedArgsOf(entry) !== undefined,
    );
    const shown = edited.length ? await this.interceptors.shown(scope.caller, threadId, edited) : [];
    // A spread, because V8 learns to put a plain literal in the old generation, where a dead one keeps its run alive.
    return {
      ...outline,
      plan,
      storedBranch: stored.branch,
      blobs,
      input: new InputDraft(command, plan, stateJson, this.settings.limits.stateBytes, begun),
      interceptors,
      shownEdits: editsOf(shown),
      hasWorkers: this.jobs !== undefined,
      durable: scope.agent.durable || continued !== undefined,
    };
  }
}
