import { IsBoolean } from 'class-validator';
import { Count, satisfies } from '../../../src/config/options.js';
import { failBoot } from '../../../src/config/settings.js';
import { fillAndValidate } from '../../../src/config/validate.js';
import type { AguiUserLike } from '../../../src/index.js';

/** The options after validation, with their defaults. */
export class WorkerSettings {
  /** Rebuilds the user before each attempt at a run. Nobody fails the run as `forbidden`; a throw tries again later. */
  @satisfies('a function', (value) => typeof value === 'function')
  loadUser!: (user: { id: string; tenant?: string }) => AguiUserLike | Promise<AguiUserLike>;
  /** How many queued runs this replica works on at once. */
  @Count(1, 10_000) concurrency: number = 20;
  /** How many of one tenant's queued runs all replicas work on at once. A user without a tenant counts as one. */
  @Count(1, 1_000_000) perTenant: number = 10;
  /** How many runs of one tenant may wait. */
  @Count() maxQueued: number = 25_000;
  /** How many schedules one user may have. */
  @Count(1, 10_000) maxSchedules: number = 100;
  /** A durable run fails once it has lost so many replicas. A handover does not count. */
  @Count(1, 50) maxAttempts: number = 3;
  /** False for a replica that only takes requests. */
  @IsBoolean() work: boolean = true;
}

export type AguiWorkersOptions = Pick<WorkerSettings, 'loadUser'> & Partial<WorkerSettings>;

export function resolveWorkerSettings(options: AguiWorkersOptions | undefined): WorkerSettings {
  const settings = new WorkerSettings();
  failBoot(fillAndValidate(settings, options ?? {}).map((problem) => `AguiWorkersModule: ${problem}`));
  return settings;
}
