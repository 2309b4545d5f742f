import { IsBoolean, IsDate, IsIn, IsInt, IsObject, IsOptional, IsString, Max, MaxLength, Min } from 'class-validator';
import { APPROVAL_STATUSES } from '../protocol/approval.js';
import type { ApprovalAnswer, ApprovalListQuery, ApprovalRecordQuery, ApprovalStatus } from '../protocol/views.js';
import { Cursor, Printable } from './thread.dto.js';
import { TIME_AND_ID } from './time-cursor.js';

export class ApprovalPageDto {
  @Max(200) @Min(1) @IsInt() limit: number = 50;
  @IsOptional() @Cursor(TIME_AND_ID) cursor?: string;
}

export class ApprovalListDto extends ApprovalPageDto implements ApprovalListQuery {
  @IsIn([...APPROVAL_STATUSES, 'all']) status: ApprovalStatus | 'all' = 'pending';
}

export class ApprovalRecordQueryDto extends ApprovalPageDto implements ApprovalRecordQuery {
  @Printable() tenant: string = '';
  @IsOptional() @Printable() requestedBy?: string;
  @IsOptional() @Printable() decidedBy?: string;
  @IsOptional() @IsIn(APPROVAL_STATUSES) status?: ApprovalStatus;
  @IsOptional() @IsDate() from?: Date;
  @IsOptional() @IsDate() to?: Date;
}

export class ApprovalAnswerDto implements ApprovalAnswer {
  @IsBoolean() approved!: boolean;
  @IsOptional() @MaxLength(4000) @IsString() reason?: string;
  @IsOptional() @IsObject() editedArgs?: object;
}
