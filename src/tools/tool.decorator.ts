import { SetMetadata } from '@nestjs/common';
import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { AguiRun } from '../interfaces/run.js';
import type { JsonSchema } from '../protocol/json-schema.js';

export const TOOL_METADATA = 'agui:tool';

/** With `editable: false`, the approver can only say yes or no, and no edit of another call can lead to these arguments. */
export type ApprovalNeed =
  | boolean
  | {
      message?: string;
      expiresAt?: Date;
      editable?: boolean;
      /** Someone else of the requester's tenant decides, who has one of these in `user.roles`. */
      approvers?: readonly string[];
    };

export interface AguiToolOptions<TArgs = unknown> {
  /** Default: the method's name. */
  name?: string;
  description: string;
  /** Any Standard Schema, or a JSON Schema. Without it the tool takes no arguments. */
  parameters?: StandardSchemaV1<unknown, TArgs> | JsonSchema;
  /** What the model is shown, for a schema library that cannot produce JSON Schema itself. */
  jsonSchema?: JsonSchema;
  /** Running it twice with the same arguments does no harm, so a durable run repeats a call that a crash cut off. */
  idempotent?: boolean;
  needsApproval?:
    ApprovalNeed | ((args: TArgs, run: AguiRun) => ApprovalNeed | undefined | Promise<ApprovalNeed | undefined>);
}

/** A tool's third argument. */
export interface AguiToolCall {
  /** The id that the model gave the call. With the thread's and the run's, it makes an idempotency key. */
  toolCallId: string;
  /** The id of the user who approved the call, if it had `approvers`. */
  approvedBy?: string;
}

/** Offers a provider's method to agents. It is called with `(args, run, call)`. */
export function AguiTool<TArgs = Record<string, unknown>>(options: AguiToolOptions<TArgs>): MethodDecorator {
  return SetMetadata(TOOL_METADATA, options);
}
