import { randomUUID } from 'node:crypto';
import type { RunAgentInput } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { completeCaller } from '../../../src/auth/caller.js';
import { AguiService, type AguiCaller, type StartOptions } from '../../../src/index.js';
import { textInput } from '../../../src/protocol/input.js';
import type { AguiSchedule, ScheduleOptions } from './schedules/schedule.js';
import { SchedulesService } from './schedules/schedules.service.js';

export interface BackgroundOptions extends StartOptions {
  threadId?: string;
  /** A call that repeats the ids and the input of an earlier one adds nothing. */
  runId?: string;
}

/** Starts and schedules background runs. `AguiService` follows, stops and lists them like any other. */
@Injectable()
export class AguiWorkers {
  constructor(
    private readonly agui: AguiService,
    private readonly schedules: SchedulesService,
  ) {}

  /** Resolves once the run is stored. From then on, no crash or deploy loses it. */
  async start(
    caller: AguiCaller,
    agent: string,
    input: string | Partial<RunAgentInput>,
    { threadId, runId, ...options }: BackgroundOptions = {},
  ): Promise<{ threadId: string; runId: string }> {
    const given = typeof input === 'string' ? {} : input;
    const ids = {
      threadId: threadId ?? given?.threadId ?? randomUUID(),
      runId: runId ?? given?.runId ?? randomUUID(),
    };
    const body = typeof input === 'string' ? textInput(ids, input) : { ...given, ...ids };
    return this.agui.start(caller, agent, body, options);
  }

  /** Sends the text to the agent at each occurrence, as this user. */
  async schedule(caller: AguiCaller, agent: string, text: string, options: ScheduleOptions): Promise<AguiSchedule> {
    return this.schedules.create(completeCaller(caller), agent, text, options);
  }

  /** The caller's own, oldest first. */
  async listSchedules(caller: AguiCaller): Promise<AguiSchedule[]> {
    return this.schedules.list(completeCaller(caller).user);
  }

  async pauseSchedule(caller: AguiCaller, id: string): Promise<AguiSchedule> {
    return this.schedules.setPaused(completeCaller(caller).user, id, true);
  }

  /** Goes on with the next occurrence from now. */
  async resumeSchedule(caller: AguiCaller, id: string): Promise<AguiSchedule> {
    return this.schedules.setPaused(completeCaller(caller).user, id, false);
  }

  async deleteSchedule(caller: AguiCaller, id: string): Promise<void> {
    return this.schedules.delete(completeCaller(caller).user, id);
  }
}
