import { spawn, type ChildProcess, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Linux reports CPU time in hundredths of a second. */
const TICK_MS = 10;
const cleanups: (() => unknown)[] = [];

export const onCleanUp = (cleanup: () => unknown) => cleanups.push(cleanup);

export async function cleanUp() {
  while (cleanups.length) await cleanups.pop()!();
}

export function scratchDirectory() {
  const directory = mkdtempSync(join(tmpdir(), 'agui-bench-'));
  cleanups.push(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

function readStat(pid: string) {
  try {
    const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1)!.split(' ').map(Number);
    // User and system time, of the process and of its children that have exited.
    return [{ pid: Number(pid), parent: fields[1], ticks: fields[11] + fields[12] + fields[13] + fields[14] }];
  } catch {
    return [];
  }
}

/** A program that the benchmark started, with its child processes. */
export class Program {
  readonly child: ChildProcess;
  private readonly exited: Promise<unknown>;
  private chargedMs = 0;

  constructor(command: string, args: string[], options: SpawnOptions) {
    this.child = spawn(command, args, options);
    this.exited = once(this.child, 'exit');
    cleanups.push(() => this.stop());
  }

  /** Resolves once the output matches, and rejects with the output if the program ends first. */
  says(stream: 'stdout' | 'stderr', pattern: RegExp) {
    return new Promise<RegExpExecArray>((resolve, reject) => {
      let output = '';
      this.child[stream]!.on('data', (chunk) => {
        const match = pattern.exec((output = output.slice(-4000) + chunk));
        if (match) resolve(match);
      });
      this.exited.then(() => reject(new Error(`${this.child.spawnargs.join(' ')} ended:\n${output}`)), reject);
    });
  }

  /** CPU time since the last call, so that work put off until after a round is still charged. */
  takeCpuMs() {
    const stats = readdirSync('/proc').filter(Number).flatMap(readStat);
    const family = stats.filter(({ pid, parent }) => pid === this.child.pid || parent === this.child.pid);
    const before = this.chargedMs;
    this.chargedMs = family.reduce((sum, { ticks }) => sum + ticks * TICK_MS, 0);
    return this.chargedMs - before;
  }

  peakMemoryMb() {
    return Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${this.child.pid}/status`, 'utf8'))![1]) / 1000;
  }

  async stop() {
    // Node writes its profile on a disconnect, and Postgres takes SIGINT as a fast shutdown.
    if (this.child.connected) this.child.disconnect();
    else this.child.kill('SIGINT');
    await this.exited;
  }
}
