import type { Position } from '../sessions/stored.js';

/** Each costs a read on every older page. */
const MOST_REVISERS = 50;

export const PAGE_CURSOR = new RegExp(`^\\d{1,9}(-\\d{1,9}){1,${1 + MOST_REVISERS}}$`);

/** Where an older page of a branch ends. */
export interface PageCursor extends Position {
  /** The runs of newer pages whose guardrails have revised a message before those pages, oldest first. */
  revisers?: number[];
}

export function formatCursor({ seq, cut, revisers = [] }: PageCursor): string {
  return [seq, cut, ...revisers.slice(0, MOST_REVISERS)].join('-');
}

export function parseCursor(cursor: string): PageCursor {
  const [seq, cut, ...revisers] = cursor.split('-').map(Number);
  return { seq, cut, revisers };
}
