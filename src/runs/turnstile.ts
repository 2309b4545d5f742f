/** Lets callers with the same key through one at a time, in the order that they came. */
export class Turnstile {
  private readonly last = new Map<string, Promise<void>>();

  /** `turn` is absent if nobody is ahead. Call `leave` exactly once, whether or not the turn came. */
  enter(key: string): { turn: Promise<void> | undefined; leave: () => void } {
    const turn = this.last.get(key);
    let leave!: () => void;
    const left = new Promise<void>((resolve) => (leave = resolve));
    const passed: Promise<void> = (turn ? turn.then(() => left) : left).then(() => {
      if (this.last.get(key) === passed) this.last.delete(key);
    });
    this.last.set(key, passed);
    return { turn, leave };
  }
}
