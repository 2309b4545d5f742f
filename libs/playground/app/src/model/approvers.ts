import type { Interrupt } from '@ag-ui/client';

/** The roles that decide an interrupt, if this user cannot. */
export function approversOf({ metadata }: Interrupt): string[] | undefined {
  return Array.isArray(metadata?.approvers) ? metadata.approvers.map(String) : undefined;
}
