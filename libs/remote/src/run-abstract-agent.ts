import type { AbstractAgent, AgentStateMutation } from '@ag-ui/client';
import type { Exchange } from './exchange.js';
import { busyError, remoteError } from './remote-error.js';

/** Keeps the client from printing an error on the console, past the app's logger. */
const handled: AgentStateMutation = { stopPropagation: true };

/** Goes through `runAgent`, since `run` skips the agent's middleware. Resolves at the end of its stream. */
export function runAbstractAgent(shared: AbstractAgent, exchange: Exchange): Promise<void> {
  const { input, limits, signal } = exchange;
  const agent = copyFor(shared, exchange);

  return new Promise((resolve, reject) => {
    let listening = true;
    const release = (): void => {
      listening = false;
      clearTimeout(timer);
      signal.removeEventListener('abort', abort);
    };
    const fail = (error: unknown): void => {
      if (!listening) return;
      release();
      reject(error);
      agent.abortRun();
      void agent.detachActiveRun();
    };
    const abort = (): void => fail(signal.reason);
    const onEvent = ({ event }: { event: unknown }): void => {
      if (!listening) return;
      timer.refresh();
      try {
        exchange.receive(event);
      } catch (error) {
        fail(error);
      }
    };
    const onRunFailed = ({ error }: { error: unknown }): AgentStateMutation => {
      // An HttpAgent's error has the status of the response, but not its headers.
      const { status } = Object(error) as { status?: number };
      fail(busyError(status, {}, `The agent got the status ${status}.`) ?? remoteError('remote_failed', error));
      return handled;
    };

    const silent = `The agent was silent for ${limits.idleTimeoutMs} ms.`;
    const timer = setTimeout(() => fail(remoteError('remote_timeout', silent)), limits.idleTimeoutMs);
    signal.addEventListener('abort', abort);
    agent.runAgent(input, { onEvent, onRunFailed }).then(
      () => {
        release();
        resolve();
      },
      (error: unknown) => onRunFailed({ error }),
    );
  });
}

/** An agent holds its thread on itself. `clone` often loses things: a subclass's fields or, in A2AAgent, middleware. */
function copyFor(shared: AbstractAgent, { input }: Exchange): AbstractAgent {
  const clone = shared.clone() as AbstractAgent;
  return Object.assign(clone, Object.assign({}, shared, clone), {
    middlewares: [...shared['middlewares']],
    subscribers: [...shared.subscribers],
    pendingInterrupts: [],
    threadId: input.threadId,
    messages: [...input.messages],
    state: input.state as unknown,
  });
}
