import { createHash } from 'node:crypto';

/** Choices that depend only on the name, so that timing does not change what each conversation tries. */
export class Random {
  private drawn = 0;

  constructor(private readonly name: string) {}

  /** From `low` to `high`, both included. */
  between(low: number, high: number) {
    const bits = createHash('sha256').update(`${this.name} ${this.drawn++}`).digest().readUInt32BE();
    return low + (bits % (high - low + 1));
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.between(0, choices.length - 1)];
  }
}
