import { SetMetadata } from '@nestjs/common';
import type { AguiUser, ApprovalRecord } from '../../../../src/index.js';

export const APPROVAL_REQUESTED_METADATA = 'agui:approval-requested';

export interface AguiApprovalRequested {
  /** The requester, from `loadUser`. If that finds nobody, it has only its id and tenant. */
  user: AguiUser;
  /** As it stands now, so it may have been decided or withdrawn already. */
  approval: ApprovalRecord;
}

/** Calls a provider's method for each approval that has `approvers`, after its commit, and again while it throws. */
export function OnAguiApprovalRequested(): MethodDecorator {
  return SetMetadata(APPROVAL_REQUESTED_METADATA, true);
}
