import { StoreTimeoutError } from '../errors.js';
import { sqlState } from './sql.js';

const DEADLOCK = '40P01';
const SHRINK = 4;
const GROWTH = 1.05;

/** How many rows a bulk statement takes. It shrinks until the statement fits the database's time limit. */
export class BatchSize {
  private size: number;

  constructor(private readonly max: number) {
    this.size = max;
  }

  async run<T>(statement: (limit: number) => Promise<T>): Promise<T> {
    for (;;) {
      const limit = Math.floor(this.size);
      try {
        const result = await statement(limit);
        this.size = Math.min(this.max, this.size * GROWTH);
        return result;
      } catch (error) {
        if (limit === 1 || !(error instanceof StoreTimeoutError || sqlState(error) === DEADLOCK)) throw error;
        this.size = Math.max(1, limit / SHRINK);
      }
    }
  }
}
