import { Injectable } from '@nestjs/common';
import { refusal } from '../../protocol/errors.js';
import type { DataSubject, ExportedThread, UsageQuery, UsageRow } from '../../protocol/views.js';
import { SessionRepository, type OwnerFilter } from '../../sessions/session.repository.js';
import { latestOf, messagesOf, type ThreadKey } from '../../sessions/stored.js';
import { WaitingRoom } from '../admission/waiting-room.js';
import { LiveRuns } from '../execution/live-runs.js';
import { ThreadCache } from '../planning/thread-cache.js';
import { threadNotFound } from './branch-reader.js';
import { DataSubjectDto, UsageQueryDto, validated } from './thread.dto.js';
import { summaryOf, Threads } from './threads.js';

/** What an operator owes a user or a tenant. No route leads here: the app decides who may ask. */
@Injectable()
export class DataDuties {
  constructor(
    private readonly repository: SessionRepository,
    private readonly threads: Threads,
    private readonly liveRuns: LiveRuns,
    private readonly room: WaitingRoom,
    private readonly cache: ThreadCache,
  ) {}

  async erase(subject: DataSubject): Promise<{ threads: number }> {
    const owners = ownersOf(subject);
    this.room.withdraw(
      ({ key }) => key.tenant === owners.tenant && key.userId === (owners.userId ?? key.userId),
      threadNotFound(),
    );
    const running = await this.repository.runningOf(owners);
    await Promise.all(running.map((run) => this.threads.stopBeforeDeleting(run)));
    const threads = await this.repository.erase(owners);
    for (const run of running) this.liveRuns.find(run)?.writer.lose('run_lost');
    this.cache.forgetAll();
    return { threads };
  }

  async *export(subject: DataSubject): AsyncIterable<ExportedThread> {
    const owners = ownersOf(subject);
    for (
      let keys = await this.repository.keysOf(owners);
      keys.length;
      keys = await this.repository.keysOf(owners, keys.at(-1))
    ) {
      for (const key of keys) {
        const thread = await this.exportThread(key);
        if (thread) yield thread;
      }
    }
  }

  usage(query: UsageQuery): Promise<UsageRow[]> {
    return this.repository.usage(validated(new UsageQueryDto(), query));
  }

  private async exportThread(key: ThreadKey): Promise<ExportedThread | undefined> {
    const [summary, stored] = await Promise.all([this.repository.findThread(key), this.repository.loadRuns(key)]);
    if (!summary || !stored) return undefined;
    const state = async (stateKey: string | undefined): Promise<unknown> =>
      JSON.parse(await this.cache.state(stored.thread, stateKey));
    const summaries = await this.repository.listRuns(stored.thread);
    const runs: ExportedThread['runs'] = [];
    for (const run of stored.runs.filter(({ runId }) => runId !== undefined)) {
      const left = latestOf(run).state;
      const changed = left !== (run.parent && latestOf(stored.runs[run.parent.seq - 1]).state);
      runs.push({ ...summaries[runs.length], messages: messagesOf(run), ...(changed && { state: await state(left) }) });
    }
    const owner = { tenant: key.tenant || undefined, userId: key.userId };
    return { ...owner, ...summaryOf(summary), state: await state(latestOf(stored.runs.at(-1)!).state), runs };
  }
}

function ownersOf(subject: DataSubject): OwnerFilter {
  const { tenant, userId } = validated(new DataSubjectDto(), subject);
  // A user id that came out undefined by mistake must not widen the subject to the whole tenant.
  if (!userId && (!tenant || 'userId' in subject)) throw refusal('invalid_input', 'Name a userId, or only a tenant.');
  return { tenant: tenant ?? '', userId };
}
