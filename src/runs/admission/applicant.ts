import { firstValueFrom, merge, mergeMap, ReplaySubject, throwError, timer, type Observable } from 'rxjs';
import type { AguiException } from '../../protocol/errors.js';
import type { RunRequest } from '../run-request.js';

/** A request on its way to a run. */
export class Applicant {
  /** It met another run, or another request, on its thread. */
  waited = false;
  /** The store's id of the thread that it waited on, to notice a deletion meanwhile. */
  waitedOn?: string;
  /** It was withdrawn for a reason that also stops a run. A shutdown does not: a run that has begun may finish. */
  cancelled = false;
  private withdrawal?: Error;
  private readonly arrivedAt = performance.now();
  private withdrawn?: ReplaySubject<never>;

  constructor(readonly request: RunRequest) {}

  /** Ends its wait with this refusal, now or when it next waits or checks. */
  withdraw(refusal: Error): void {
    this.withdrawal ??= refusal;
    this.cancelled ||= (refusal as AguiException).code !== 'shutting_down';
    this.withdrawn?.error(refusal);
  }

  check(): void {
    if (this.withdrawal) throw this.withdrawal;
  }

  /** Waits for the first emission, until `patienceMs` after the request arrived. */
  async wait(until: Observable<unknown>, patienceMs: number, late: () => Error): Promise<void> {
    this.check();
    const deadline = timer(Math.max(0, this.arrivedAt + patienceMs - performance.now()));
    await firstValueFrom(
      merge((this.withdrawn ??= new ReplaySubject()), until, deadline.pipe(mergeMap(() => throwError(late)))),
    );
  }
}
