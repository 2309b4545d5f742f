import { Injectable } from '@nestjs/common';
import { AppHandlers } from '../jobs/app-handlers.js';
import { APPROVAL_REQUESTED_METADATA, type AguiApprovalRequested } from './approval-requested.decorator.js';

/** The app's `@OnAguiApprovalRequested` methods. */
@Injectable()
export class ApprovalHandlers extends AppHandlers<AguiApprovalRequested> {
  protected readonly metadataKey = APPROVAL_REQUESTED_METADATA;
}
