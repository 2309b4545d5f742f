import { Injectable } from '@nestjs/common';
import { AguiSettings } from '../../config/options.js';
import { refusal } from '../../protocol/errors.js';
import type { StopReason } from '../../sessions/run.store.js';
import { keyText, type ThreadKey } from '../../sessions/stored.js';
import type { RunCommand } from '../command/run-command.js';
import type { RunControl } from '../command/run-control.js';

/** A command that has been submitted, and has not begun. */
export interface QueuedRun {
  readonly command: RunCommand;
  readonly control: RunControl;
}

/** This replica's commands that have not begun, in a line per thread, and each user's share of runs. */
@Injectable()
export class RunQueue {
  /** Each entry with what starts its turn. A map keeps them in the order that they came. */
  private readonly lines = new Map<string, Map<QueuedRun, (() => void) | undefined>>();
  private readonly runsByUser = new Map<string, number>();

  constructor(private readonly settings: AguiSettings) {}

  /** Resolves when it is the entry's turn; undefined if nobody is ahead. */
  enter(entry: QueuedRun): Promise<void> | undefined {
    const key = keyText(entry.command.key);
    const line = this.lines.get(key);
    if (line) return new Promise((resolve) => line.set(entry, resolve));
    this.lines.set(key, new Map([[entry, undefined]]));
    return undefined;
  }

  leave(entry: QueuedRun): void {
    const key = keyText(entry.command.key);
    const line = this.lines.get(key)!;
    line.delete(entry);
    if (line.size) line.values().next().value?.();
    else this.lines.delete(key);
  }

  /** The entries of one thread, or of all. */
  entries(key?: ThreadKey): QueuedRun[] {
    const lines = key ? [this.lines.get(keyText(key))] : [...this.lines.values()];
    return lines.flatMap((line) => [...(line?.keys() ?? [])]);
  }

  /** Stops the entries that match, which refuses their requests. True if there were any. */
  withdraw(reason: StopReason, matches: (entry: QueuedRun) => boolean, key?: ThreadKey): boolean {
    const entries = this.entries(key).filter(matches);
    for (const { control } of entries) control.stop(reason);
    return entries.length > 0;
  }

  /** Takes one of the user's places for runs, and returns what gives it back. */
  reserve({ tenant, userId }: ThreadKey): () => void {
    const user = keyText({ tenant, userId, threadId: '' });
    const { activeRuns } = this.settings.limits;
    const count = this.runsByUser.get(user) ?? 0;
    if (count >= activeRuns) throw refusal('too_many_runs', `You have reached limits.activeRuns (${activeRuns}).`);
    this.runsByUser.set(user, count + 1);
    return () => {
      const rest = this.runsByUser.get(user)! - 1;
      if (rest) this.runsByUser.set(user, rest);
      else this.runsByUser.delete(user);
    };
  }
}
