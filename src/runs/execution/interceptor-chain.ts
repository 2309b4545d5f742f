import { AsyncResource } from 'node:async_hooks';
import type { AGUIEvent } from '@ag-ui/core';
import { AsyncSubject, from, isObservable, mergeAll, Observable, throwError } from 'rxjs';
import type { Observer, Subscriber, Subscription } from 'rxjs';
import type { AguiHandler, AguiInterceptor, InputChanges } from '../../interfaces/interceptor.js';
import type { AguiRun } from '../../interfaces/run.js';

type Events = Observer<AGUIEvent>;

/**
 * The interceptors around a run, in two steps with the run's first statement between them. `open` passes the input
 * inwards until it is final. `connect` then lets events flow outwards, from the agent to the recorder.
 */
export class InterceptorChain {
  private opened?: AsyncSubject<void>;
  private isOpen = false;
  private subscription?: Subscription;
  private agentSide?: { subscriber: Subscriber<AGUIEvent>; context: AsyncResource };
  private recorder?: Events;
  /** What interceptors emit before the run has begun. */
  private readonly early: ((recorder: Events) => void)[] = [];

  constructor(
    private readonly interceptors: AguiInterceptor[],
    private readonly run: AguiRun,
    private readonly changeInput: (changes: InputChanges) => void,
  ) {}

  /** Emits once the innermost interceptor asks for the agent, or one has answered alone. Fails with a refusal. */
  open(): Observable<void> {
    const opened = (this.opened = new AsyncSubject());
    const outermost = this.interceptors.reduceRight((next, each) => this.around(each, next), this.innermost());
    this.subscription = outermost.handle().subscribe({
      next: (event) => (this.recorder ? this.recorder.next(event) : this.early.push((to) => to.next(event))),
      error: (error: unknown) => (this.isOpen ? this.pass((to) => to.error(error)) : opened.error(error)),
      complete: () => {
        this.markOpen();
        this.pass((to) => to.complete());
      },
    });
    return opened;
  }

  /** For a run whose earlier attempt has kept what the interceptors said before the agent. */
  dropEarly(): void {
    if (this.agentSide && !this.agentSide.subscriber.closed) this.early.length = 0;
  }

  /** Starts the agent, unless an interceptor has answered in its place. */
  connect(recorder: Events, startAgent: (events: Events) => void): void {
    if (!this.interceptors.length) return startAgent(recorder);
    this.recorder = recorder;
    for (const notify of this.early.splice(0)) notify(recorder);
    const { subscriber, context } = this.agentSide ?? {};
    // In the async context that the interceptors have set up, such as a tracing span.
    if (subscriber && !subscriber.closed) context!.runInAsyncScope(() => startAgent(subscriber));
  }

  close(): void {
    this.subscription?.unsubscribe();
  }

  private around(interceptor: AguiInterceptor, next: AguiHandler): AguiHandler {
    return {
      handle: (changes) => {
        try {
          this.change(changes);
          const result = interceptor.intercept ? interceptor.intercept(this.run, next) : next.handle();
          return isObservable(result) ? result : from(result).pipe(mergeAll());
        } catch (error) {
          return throwError(() => error);
        }
      },
    };
  }

  private innermost(): AguiHandler {
    const events = new Observable<AGUIEvent>((subscriber) => {
      // A retry would run approved tools again.
      if (this.agentSide) throw new Error('An interceptor subscribed to a run twice.');
      this.agentSide = { subscriber, context: new AsyncResource('AguiRun') };
      this.markOpen();
    });
    return {
      handle: (changes) => {
        this.change(changes);
        return events;
      },
    };
  }

  private change(changes: InputChanges | undefined): void {
    if (changes?.messages === undefined && changes?.state === undefined) return;
    if (this.isOpen) throw new Error('An interceptor changed the input after the run had begun.');
    this.changeInput(changes);
  }

  private markOpen(): void {
    this.isOpen = true;
    this.opened!.next();
    this.opened!.complete();
  }

  private pass(notify: (recorder: Events) => void): void {
    if (this.recorder) notify(this.recorder);
    else this.early.push(notify);
  }
}
