import type { AguiUser } from '../interfaces/user.js';
import { isStorableId } from '../protocol/input.js';
import type { StoredApproval } from '../sessions/approval.store.js';

const MAX_ROLE_LENGTH = 256;

function isRole(value: unknown): value is string {
  return typeof value === 'string' && isStorableId(value) && value.length <= MAX_ROLE_LENGTH;
}

/** The roles of `needsApproval`. A list that names nobody must not turn into the requester's own approval. */
export function checkedApprovers(approvers: unknown): string[] {
  if (Array.isArray(approvers) && approvers.length && approvers.every(isRole)) return [...new Set(approvers)];
  throw new Error(
    `needsApproval: approvers must list one or more roles, of at most ${MAX_ROLE_LENGTH} characters each.`,
  );
}

export function rolesOf({ roles }: AguiUser): string[] {
  return [...new Set([roles instanceof Set ? [...(roles as Set<unknown>)] : roles].flat().filter(isRole))];
}

/** The roles by which the user may see and decide the approval. None for the requester, or for another tenant. */
export function decidingRoles(user: AguiUser, { owner, approvers = [] }: StoredApproval): string[] {
  if (owner.tenant !== (user.tenant ?? '') || owner.userId === user.id) return [];
  return rolesOf(user).filter((role) => approvers.includes(role));
}
