import { IsOptional, IsString, MaxLength } from 'class-validator';

export interface ScheduleOptions {
  /** Five fields: minute, hour, day of the month, month and day of the week. */
  cron: string;
  /** An IANA name, such as `Europe/Lisbon`. By default, UTC. */
  timeZone?: string;
  /** The thread for every occurrence. Without it, each gets a new one. */
  threadId?: string;
}

export class ScheduleOptionsDto implements ScheduleOptions {
  @MaxLength(200) @IsString() cron!: string;
  @IsString() timeZone: string = 'UTC';
  @IsOptional() @IsString() threadId?: string;
}

export interface AguiSchedule extends ScheduleOptions {
  id: string;
  agent: string;
  text: string;
  timeZone: string;
  paused: boolean;
  /** Absent while it is paused. */
  nextAt?: string;
  createdAt: string;
}
