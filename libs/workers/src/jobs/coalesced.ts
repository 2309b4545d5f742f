import { report } from './log.js';

/** Runs a step when asked, one at a time. Calls that come during a step share the one after it. */
export class Coalesced {
  private running?: Promise<void>;
  private isWanted = false;

  /** `step` resolves to true if there may be more to do at once. */
  constructor(
    private readonly what: string,
    private readonly step: () => Promise<boolean>,
  ) {}

  get idle(): Promise<void> | undefined {
    return this.running;
  }

  readonly run = (): void => {
    this.isWanted = true;
    this.running ??= this.loop();
  };

  private async loop(): Promise<void> {
    while (this.isWanted) {
      this.isWanted = false;
      if (await this.step().catch((error: unknown) => report(`${this.what} failed`, error))) this.isWanted = true;
    }
    this.running = undefined;
  }
}
