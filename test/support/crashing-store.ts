import { Injectable } from '@nestjs/common';
import { PostgresJournalStore, PostgresRepository, PostgresRunStore } from 'nestjs-agui/store';
import type { EndedRun, JournalChunk, Lease, NewRun, UsageRecord } from 'nestjs-agui/store';

/** When the next run of a thread dies, once its input is committed: before it does anything, or after its work. */
export const crashes = new Map<string, 'before' | 'after' | undefined>();
/** The leases of runs that can write nothing more, as if their process had died. */
const dead = new Set<string>();

class CrashingRunStore extends PostgresRunStore {
  override async begin(run: NewRun) {
    if (!(await super.begin(run))) return false;
    const when = crashes.get(run.key.threadId);
    crashes.delete(run.key.threadId);
    if (when === 'before') throw new Error('Died with the decision committed');
    if (when === 'after') dead.add(run.lease.token);
    return true;
  }

  override async renew(lease: Lease) {
    return !dead.has(lease.token) && super.renew(lease);
  }

  override async finish(run: EndedRun) {
    return !dead.has(run.lease.token) && super.finish(run);
  }
}

class CrashingJournalStore extends PostgresJournalStore {
  override async append(lease: Lease, chunk: JournalChunk, usage?: UsageRecord[]) {
    return !dead.has(lease.token) && super.append(lease, chunk, usage);
  }
}

@Injectable()
export class CrashingRepository extends PostgresRepository {
  override readonly runs = new CrashingRunStore(this.database, this.codec, this.settings.timing.leaseMs);
  override readonly journal = new CrashingJournalStore(this.database, this.codec);
}
