import {
  Allow,
  IsArray,
  IsBoolean,
  IsDate,
  IsIn,
  IsInt,
  IsOptional,
  IsString,
  Matches,
  Max,
  MaxLength,
  Min,
} from 'class-validator';
import { PAGE_CURSOR } from '../history/page-cursor.js';
import { USAGE_GROUPS } from '../protocol/token-counts.js';
import type { RunStatus, ThreadChanges, ThreadListQuery, ThreadQuery, UsageQuery } from '../protocol/views.js';
import { TIME_AND_ID } from './time-cursor.js';

const STATUSES = ['queued', 'running', 'completed', 'interrupted', 'cancelled', 'failed'];

export const Printable = (): PropertyDecorator =>
  Matches(/^[^\p{Cc}\p{Cs}]*$/u, { message: '$property must be text without control characters' });
export const Cursor = (pattern: RegExp): PropertyDecorator =>
  Matches(pattern, { message: '$property must be the nextCursor of the previous page' });

export class ThreadListDto implements ThreadListQuery {
  @IsOptional() @Printable() agent?: string;
  @IsOptional() @IsIn(STATUSES) status?: RunStatus;
  @IsOptional() @MaxLength(256) @IsString() search?: string;
  @Allow() metadata?: ThreadListQuery['metadata'];
  @IsIn([true, false, 'all']) archived: boolean | 'all' = false;
  @Max(200) @Min(1) @IsInt() limit: number = 50;
  @IsOptional() @Cursor(TIME_AND_ID) cursor?: string;
}

export class ThreadQueryDto implements ThreadQuery {
  @IsOptional() @Printable() runId?: string;
  @IsOptional() @Max(10_000) @Min(1) @IsInt() limit?: number;
  @IsOptional() @Cursor(PAGE_CURSOR) cursor?: string;
}

export class ThreadChangesDto implements ThreadChanges {
  @IsOptional() @MaxLength(256) @Printable() @IsString() title?: string;
  @IsOptional() @IsBoolean() archived?: boolean;
  @Allow() metadata?: ThreadChanges['metadata'];
  @Allow() state?: unknown;
}

export class DataSubjectDto {
  @IsOptional() @Printable() @IsString() tenant?: string;
  @IsOptional() @Printable() @IsString() userId?: string;
}

export class UsageQueryDto extends DataSubjectDto implements UsageQuery {
  @IsOptional() @Printable() agent?: string;
  @IsOptional() @Printable() model?: string;
  @IsOptional() @IsDate() from?: Date;
  @IsOptional() @IsDate() to?: Date;
  @IsOptional() @IsIn(USAGE_GROUPS, { each: true }) @IsArray() groupBy?: UsageQuery['groupBy'];
  @IsOptional() @IsIn(['hour', 'day', 'month']) period?: UsageQuery['period'];
}
