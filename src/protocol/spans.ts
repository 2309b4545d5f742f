import { randomUUID } from 'node:crypto';

/** The subagent that something belongs to; `undefined` is the agent itself. */
export type Owner = string | undefined;

/** Something that an agent starts and ends, under the id that clients know it by. */
export interface Span {
  id: string;
  owner: Owner;
  /** `reserved`: named as a call's parent, but not started as text. */
  phase: 'reserved' | 'open' | 'closed';
  /** The first half of a surrogate pair, kept until the second arrives. */
  held?: string;
}

/** Hands out ids that are unique within the thread, keeping the agent's own where it can. */
export class IdSpace {
  private readonly claimed = new Set<string>();

  constructor(
    private readonly isStored: (id: string) => boolean,
    private readonly maxLength: number,
  ) {}

  has(id: string): boolean {
    return this.claimed.has(id) || this.isStored(id);
  }

  claim(wanted = ''): string {
    const usable = wanted !== '' && wanted.length <= this.maxLength && !this.has(wanted);
    const id = usable ? wanted : randomUUID();
    this.claimed.add(id);
    return id;
  }
}

/** The event under its owner. Events reach this as private copies, so it writes in place. */
export function owned<T extends { subagentRunId?: string }>(event: T, owner: Owner): T {
  if (owner !== undefined) event.subagentRunId = owner;
  else if (event.subagentRunId !== undefined) delete event.subagentRunId;
  return event;
}

/** The text that can go out now. Protobuf would corrupt a surrogate pair that is split between deltas. */
export function wholeCharacters(span: Span, delta: string): string {
  const text = span.held ? span.held + delta : delta;
  const last = text.charCodeAt(text.length - 1);
  const split = last >= 0xd800 && last <= 0xdbff;
  span.held = split ? text.slice(-1) : undefined;
  return split ? text.slice(0, -1) : text;
}
