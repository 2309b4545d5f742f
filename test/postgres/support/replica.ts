import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { apiAt } from '../../support/app.js';
import type { ReplicaSetup } from '../fixture/main.js';

/** The fixture app in a process of its own. Each start gets a new port. */
export class Replica {
  port = 0;
  log = '';
  process!: ChildProcess;
  private exit?: Promise<unknown>;

  constructor(
    private readonly compiled: string,
    private readonly setup: ReplicaSetup,
  ) {}

  get api() {
    return apiAt(`http://127.0.0.1:${this.port}/agui`);
  }

  get isRunning() {
    return this.process.exitCode === null && this.process.signalCode === null;
  }

  async start() {
    const main = join(this.compiled, 'test/postgres/fixture/main.js');
    const cap = this.setup.heapMegabytes ? [`--max-old-space-size=${this.setup.heapMegabytes}`] : [];
    this.process = fork(main, [JSON.stringify(this.setup)], { silent: true, execArgv: ['--expose-gc', ...cap] });
    for (const output of [this.process.stdout!, this.process.stderr!]) {
      output.on('data', (text) => {
        this.log = (this.log + text).slice(-100_000);
        if (process.env.AGUI_TEST_LOG) process.stderr.write(text);
      });
    }
    // Anything may take the port once it is free.
    this.exit = once(this.process, 'close').then(() => (this.port = 0));
    const failed = this.exit.then(() => Promise.reject(new Error(`The replica did not start:\n${this.log}`)));
    [this.port] = await Promise.race([once(this.process, 'message'), failed]);
    return this;
  }

  /** Resolves once the process is gone. */
  async stop(signal: 'SIGKILL' | 'SIGTERM' = 'SIGKILL') {
    this.process?.kill(signal);
    await this.exit;
  }

  freeze() {
    this.process.kill('SIGSTOP');
  }

  thaw() {
    this.process.kill('SIGCONT');
  }
}
