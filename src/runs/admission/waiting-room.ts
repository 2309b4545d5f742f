import { Injectable } from '@nestjs/common';
import { AguiSettings } from '../../config/options.js';
import { refusal } from '../../protocol/errors.js';
import type { ThreadKey } from '../../sessions/stored.js';
import { LiveRuns } from '../execution/live-runs.js';
import { keyText } from '../planning/thread-cache.js';
import type { RunRequest } from '../run-request.js';
import type { Applicant } from './applicant.js';

export const shuttingDown = (): Error => refusal('shutting_down', 'This server is shutting down. Try again.');

/** The requests of this replica that have no run yet, in a line per thread, and each user's share of runs. */
@Injectable()
export class WaitingRoom {
  /** Each applicant with what starts its turn. A map keeps them in the order that they came. */
  private readonly lines = new Map<string, Map<Applicant, (() => void) | undefined>>();
  private readonly activeByUser = new Map<string, number>();

  constructor(
    private readonly settings: AguiSettings,
    liveRuns: LiveRuns,
  ) {
    liveRuns.draining.subscribe(() => this.withdraw(() => true, shuttingDown()));
  }

  /** Resolves when it is the applicant's turn; undefined if nobody is ahead. */
  enter(applicant: Applicant): Promise<void> | undefined {
    const key = keyText(applicant.request.key);
    const line = this.lines.get(key);
    if (line) return new Promise((resolve) => line.set(applicant, resolve));
    this.lines.set(key, new Map([[applicant, undefined]]));
    return undefined;
  }

  leave(applicant: Applicant): void {
    const key = keyText(applicant.request.key);
    const line = this.lines.get(key)!;
    line.delete(applicant);
    if (line.size) line.values().next().value?.();
    else this.lines.delete(key);
  }

  /** Refuses the waiting requests that match. True if there were any. */
  withdraw(matches: (request: RunRequest) => boolean, reason: Error, key?: ThreadKey): boolean {
    const lines = key ? [this.lines.get(keyText(key))] : [...this.lines.values()];
    const applicants = lines.flatMap((line) => [...(line?.keys() ?? [])]).filter(({ request }) => matches(request));
    for (const applicant of applicants) applicant.withdraw(reason);
    return applicants.length > 0;
  }

  /** Takes one of the user's places for runs, and returns what gives it back. */
  reserve(key: ThreadKey): () => void {
    const user = keyText({ tenant: key.tenant, userId: key.userId, threadId: '' });
    const { activeRuns } = this.settings.limits;
    const count = this.activeByUser.get(user) ?? 0;
    if (count >= activeRuns) throw refusal('too_many_runs', `You have reached limits.activeRuns (${activeRuns}).`);
    this.activeByUser.set(user, count + 1);
    return () => {
      const rest = this.activeByUser.get(user)! - 1;
      if (rest) this.activeByUser.set(user, rest);
      else this.activeByUser.delete(user);
    };
  }
}
