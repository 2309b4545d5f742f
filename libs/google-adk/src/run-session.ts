import {
  BaseSessionService,
  createSession,
  getFunctionResponses,
  type AppendEventRequest,
  type Event,
  type Session,
} from '@google/adk';
import type { Start } from './history.js';
import { CallOrder } from './internals.js';
import type { Content } from './types.js';

/** One run's session, built from the thread's history. The module stores what is `added`. */
export class RunSession extends BaseSessionService {
  readonly added: Event[] = [];
  /** Gives the events that must go in before this one. */
  precede: (event: Event) => Event[] = () => [];
  /** Held until the results of approved calls are in: ADK hides whatever stands between a call and the newest result. */
  held: Event[] = [];
  /** The run's input as the app's plugins passed it on. `onInput` hears of it. */
  input?: Content;
  onInput: (content: Content) => void = () => {};
  private readonly session: Session;
  private readonly order = new CallOrder();
  private readonly nodeInputs: Set<string>;

  constructor(
    key: { appName: string; userId: string; id: string },
    private readonly start: Start,
    pausedNodeInputs: Event[],
  ) {
    super();
    this.session = createSession({ ...key, state: { ...start.state }, events: [] });
    this.add(start.events, { keep: false });
    this.nodeInputs = new Set(pausedNodeInputs.map(({ content }) => JSON.stringify(content)));
  }

  /** Puts events in the session before the run starts. */
  add(events: Event[], { keep }: { keep: boolean }): void {
    for (const event of events) this.session.events.push(this.order.mark(event));
    if (keep) this.added.push(...events);
  }

  override async appendEvent({ session, event }: AppendEventRequest): Promise<Event> {
    if (event.partial) return event;
    // The runner always adds its input, and a workflow that of each node it runs again. Both are in place on a resume.
    if (!this.input) {
      this.input = event.content!;
      if (this.start.continues) return event;
      this.onInput(this.input);
      return super.appendEvent({ session, event });
    }
    if (event.author === 'user' && this.nodeInputs.delete(JSON.stringify(event.content))) return event;

    this.add(this.precede(event), { keep: true });
    await super.appendEvent({ session, event: this.order.mark(event) });
    this.added.push(event);
    if (getFunctionResponses(event).length > 0) this.add(this.held.splice(0), { keep: false });
    return event;
  }

  getSession(): Promise<Session> {
    return Promise.resolve(this.session);
  }

  createSession(): Promise<never> {
    return refuse();
  }

  listSessions(): Promise<never> {
    return refuse();
  }

  deleteSession(): Promise<never> {
    return refuse();
  }
}

const refuse = (): Promise<never> =>
  Promise.reject(new Error('Sessions are threads here: manage them through AguiService.'));
