import { getHeapStatistics } from 'node:v8';
import { Injectable } from '@nestjs/common';
import { AguiSettings } from '../config/options.js';
import { refusal } from '../protocol/errors.js';

/** Less than this is neither counted nor made to wait, so an ordinary turn never stands behind a large one. */
export const SMALL_BYTES = 2 ** 18;
/** A value takes several times its size while it is decoded, parsed and written. */
const HEAP_PER_BYTE = 6;
/** No user gets more than this part of the budget, so that others always find room. */
const USER_SHARE = 1 / 4;
const WAIT_MS = 30_000;

interface Waiter {
  bytes: number;
  admit(): void;
}

interface Usage {
  bytes: number;
  waiting: Waiter[];
}

/** The large values that this process holds for its users: bodies, loaded threads, replays and unsent events. */
@Injectable()
export class MemoryBudget {
  private readonly limit: number;
  private readonly users = new Map<string, Usage>();
  private total = 0;

  constructor({ limits }: AguiSettings) {
    this.limit = limits.inFlightBytes ?? getHeapStatistics().heap_size_limit / HEAP_PER_BYTE;
  }

  /** An account for one piece of work of this user's. Release it when the work is over. */
  open(owner: { tenant: string; userId: string } | undefined): MemoryAccount {
    return new MemoryAccount(this, owner ? `${owner.tenant}\n${owner.userId}` : '');
  }

  /** Counts bytes that are in memory already, or with a negative number, no longer. */
  count(user: string, bytes: number): void {
    this.usageOf(user).bytes += bytes;
    this.total += bytes;
    if (bytes < 0) this.admitWaiters();
  }

  /** Resolves once the bytes are counted. Each user's requests keep their order. */
  wait(user: string, bytes: number): Promise<void> {
    return new Promise((resolve, reject) => {
      const usage = this.usageOf(user);
      const waiter = { bytes, admit: (): void => resolve(clearTimeout(timer)) };
      const timer = setTimeout(() => {
        usage.waiting.splice(usage.waiting.indexOf(waiter), 1);
        this.admitWaiters();
        reject(refusal('too_many_bytes', 'Too much data is in flight (limits.inFlightBytes). Try again shortly.'));
      }, WAIT_MS).unref();
      usage.waiting.push(waiter);
      this.admitWaiters();
    });
  }

  /** Whether what could not be made to wait has grown far past the budget. */
  isOverdrawn(user: string): boolean {
    return this.total > 2 * this.limit || (this.users.get(user)?.bytes ?? 0) > this.limit;
  }

  /** Serves first the users who hold least. Work that is larger than a share, or than the budget, goes alone. */
  private admitWaiters(): void {
    for (const [user, usage] of [...this.users].sort(([, a], [, b]) => a.bytes - b.bytes)) {
      for (let next = usage.waiting[0]; next && this.fits(usage, next.bytes); next = usage.waiting[0]) {
        usage.waiting.shift();
        this.count(user, next.bytes);
        next.admit();
      }
      if (!usage.bytes && !usage.waiting.length) this.users.delete(user);
    }
  }

  private fits(usage: Usage, bytes: number): boolean {
    const fitsShare = usage.bytes === 0 || usage.bytes + bytes <= this.limit * USER_SHARE;
    return fitsShare && (this.total === 0 || this.total + bytes <= this.limit);
  }

  private usageOf(user: string): Usage {
    let usage = this.users.get(user);
    if (!usage) this.users.set(user, (usage = { bytes: 0, waiting: [] }));
    return usage;
  }
}

export class MemoryAccount {
  private held = 0;

  constructor(
    private readonly budget: MemoryBudget,
    private readonly user: string,
  ) {}

  get isOverdrawn(): boolean {
    return this.budget.isOverdrawn(this.user);
  }

  /** Waits until there is room for more bytes. Rejects with a 429 if that takes too long. */
  readonly reserve = async (bytes: number): Promise<void> => {
    if (bytes < SMALL_BYTES) return;
    // It asks for the whole again, since two accounts that each kept their part could wait for each other.
    const whole = this.held + bytes;
    const admitted = this.budget.wait(this.user, whole);
    this.hold(0);
    await admitted;
    this.held += whole;
  };

  /** Sets the account to what is in memory now, without waiting. */
  hold(bytes: number): void {
    const change = (bytes < SMALL_BYTES ? 0 : bytes) - this.held;
    this.held += change;
    if (change) this.budget.count(this.user, change);
  }

  release(): void {
    this.hold(0);
  }
}

/** About how many bytes a JSON value takes, without serialising it. */
export function sizeOf(value: unknown): number {
  if (typeof value === 'string') return value.length;
  let size = 16;
  if (Array.isArray(value)) for (const item of value) size += sizeOf(item);
  else if (typeof value === 'object') for (const key in value) size += sizeOf(value[key as keyof typeof value]);
  return size;
}
