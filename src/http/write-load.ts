const WINDOW_MS = 50;
/** That is 2,000 a second. Each is a system call, and together they take about a tenth of a core. */
const BUSY_WRITES = 100;

/** Knows whether this process is busy writing deltas, so that it pays to let them share a write. */
export class WriteLoad {
  /** How long to hold a delta. It is short of the limit, since a busy process's timers fire late. */
  readonly holdMs: number;
  private windowStart = 0;
  private writes = 0;
  private wasBusy = false;

  constructor(deltaWaitMs: number) {
    this.holdMs = Math.floor(deltaWaitMs * 0.8);
  }

  /** Counts a write that a stream needs if it holds nothing back. True while there are many of those. */
  add(now: number): boolean {
    const age = now - this.windowStart;
    if (age >= WINDOW_MS) {
      this.wasBusy = this.writes / age >= BUSY_WRITES / WINDOW_MS;
      this.windowStart = now;
      this.writes = 0;
    }
    return ++this.writes > BUSY_WRITES || this.wasBusy;
  }
}
