import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { validate as isUuid } from 'uuid';
import { ownerOf } from '../../../../src/auth/caller.js';
import { AguiSettings } from '../../../../src/config/options.js';
import { validated } from '../../../../src/config/validate.js';
import type { AguiCaller, AguiUser } from '../../../../src/index.js';
import { refusal } from '../../../../src/protocol/errors.js';
import { parseRunInput, textInput } from '../../../../src/protocol/input.js';
import { commandAs, type RunCommand } from '../../../../src/runs/command/run-command.js';
import { RunRequestValidator } from '../../../../src/runs/command/run-request.validator.js';
import { QueuedRunsService } from '../../../../src/runs/queued-runs.service.js';
import { RunsService } from '../../../../src/runs/runs.service.js';
import { StoreUnavailableError } from '../../../../src/sessions/errors.js';
import type { ScheduleRow } from '../../../../src/sessions/postgres/worker-entities.js';
import { Jobs } from '../jobs/jobs.js';
import { report } from '../jobs/log.js';
import { PostgresJobQueue } from '../runs/postgres-job-queue.js';
import { WorkerSettings } from '../workers.options.js';
import { ScheduleOptionsDto, type AguiSchedule, type ScheduleOptions } from './schedule.js';
import { ScheduleStore } from './schedule.store.js';

const TEXT_LENGTH = 64 * 2 ** 10;
const STARTS_PER_SWEEP = 100;
/** How long a schedule whose run could not be queued is left alone, so that it holds up no other. */
const RETRY_MS = 30_000;

/** Keeps users' schedules, and queues a run for each occurrence. */
@Injectable()
export class SchedulesService {
  private readonly postponed = new Set<string>();

  constructor(
    private readonly settings: WorkerSettings,
    private readonly core: AguiSettings,
    private readonly jobs: Jobs,
    private readonly store: ScheduleStore,
    private readonly queue: PostgresJobQueue,
    private readonly queuedRuns: QueuedRunsService,
    private readonly validator: RunRequestValidator,
    private readonly runs: RunsService,
  ) {}

  async create(
    caller: Required<AguiCaller>,
    agent: string,
    text: string,
    options: ScheduleOptions,
  ): Promise<AguiSchedule> {
    const { threadId = null, ...given } = validated(new ScheduleOptionsDto(), options);
    if (typeof text !== 'string' || !text.trim() || text.length > TEXT_LENGTH)
      throw refusal('invalid_input', `text: expected 1 to ${TEXT_LENGTH} characters.`);
    const id = randomUUID();
    // The checks of a run, so that a schedule which could never run is refused now.
    await this.validator.validate(caller, agent, textInput({ threadId: threadId ?? id, runId: id }, text), {}, '');
    const timing = { cron: given.cron.trim().split(/\s+/).join(' '), timeZone: zoneOf(given.timeZone) };
    const row = {
      id,
      ...ownerOf(caller.user),
      agent,
      threadId,
      text,
      ...timing,
      nextAt: this.next(timing, new Date()),
    };
    const { maxSchedules } = this.settings;
    if (!(await this.store.add(row, maxSchedules)))
      throw refusal('too_many_schedules', `You have reached maxSchedules (${maxSchedules}).`);
    return this.viewOf(await this.find(caller.user, id));
  }

  async list(user: AguiUser): Promise<AguiSchedule[]> {
    return (await this.store.list(ownerOf(user))).map((row) => this.viewOf(row));
  }

  async setPaused(user: AguiUser, id: string, paused: boolean): Promise<AguiSchedule> {
    const row = await this.find(user, id);
    if (paused === (row.nextAt === null)) return this.viewOf(row);
    const nextAt = paused ? null : this.next(row, new Date());
    await this.store.setNext(id, nextAt);
    return this.viewOf({ ...row, nextAt });
  }

  async delete(user: AguiUser, id: string): Promise<void> {
    await this.store.delete((await this.find(user, id)).id);
  }

  /** Queues the runs of some schedules that are due. True if there may be more. */
  async startDue(): Promise<boolean> {
    if (!(await this.store.hasDue())) return false;
    for (let count = 0; count < STARTS_PER_SWEEP; count++) if (!(await this.startOne())) return false;
    return true;
  }

  /** The run and the schedule's next time are one commit, so each occurrence runs once. Missed ones run as one. */
  private async startOne(): Promise<boolean> {
    let id: string | undefined;
    try {
      await this.jobs.database.sql.transaction(async (tx) => {
        const row = await this.store.lockDue(tx, [...this.postponed]);
        if (!row) return;
        id = row.id;
        const command = this.commandOf(row);
        const options = { basePath: this.runs.basePath(undefined), title: this.queuedRuns.titleOf(command) };
        await this.queue.addWithin(tx, command, options);
        await this.store.setNext(row.id, this.next(row, row.now), tx);
      });
      if (id) this.jobs.wake('runs');
    } catch (error) {
      if (!id || error instanceof StoreUnavailableError) throw error;
      report(`The schedule ${id} could not queue its run, and tries again`, error);
      this.postponed.add(id);
      setTimeout(() => this.postponed.delete(id!), RETRY_MS).unref();
    }
    return id !== undefined;
  }

  private commandOf(row: ScheduleRow): RunCommand {
    const runId = `${row.id}-${row.nextAt!.getTime() / 1000}`;
    const threadId = row.threadId ?? runId;
    const input = parseRunInput(
      textInput({ threadId, runId }, this.store.textOf(row)),
      Math.max(this.core.limits.idLength, runId.length),
    );
    return commandAs(row, row.agent, input);
  }

  private next({ cron, timeZone }: Pick<ScheduleRow, 'cron' | 'timeZone'>, from: Date): Date {
    try {
      if (cron.split(' ').length !== 5) throw new Error('expected five fields, such as "0 7 * * 1"');
      const [next] = this.jobs.boss.previewSchedule(cron, { tz: timeZone, from, count: 1 });
      if (!next) throw new Error('it never occurs');
      return next;
    } catch (error) {
      throw refusal('invalid_input', `cron: ${(error as Error).message}.`, { cause: error });
    }
  }

  private async find(user: AguiUser, id: string): Promise<ScheduleRow> {
    const row = isUuid(id) && (await this.store.find(ownerOf(user), id));
    if (!row) throw refusal('schedule_not_found', 'There is no such schedule.');
    return row;
  }

  private viewOf(row: ScheduleRow): AguiSchedule {
    const { id, agent, cron, timeZone, threadId, nextAt } = row;
    return {
      id,
      agent,
      text: this.store.textOf(row),
      cron,
      timeZone,
      threadId: threadId ?? undefined,
      paused: nextAt === null,
      nextAt: nextAt?.toISOString(),
      createdAt: row.createdAt.toISOString(),
    };
  }
}

/** The zone's name in its usual letter case. */
function zoneOf(given: string): string {
  try {
    return new Intl.DateTimeFormat('en', { timeZone: given.trim() }).resolvedOptions().timeZone;
  } catch (error) {
    throw refusal('invalid_input', 'timeZone: expected an IANA name, such as Europe/Lisbon.', { cause: error });
  }
}
