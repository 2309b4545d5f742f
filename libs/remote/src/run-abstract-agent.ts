import type { AbstractAgent, AgentStateMutation } from '@ag-ui/client';
import type { Exchange } from './exchange.js';
import { remoteError } from './remote-error.js';

/** Keeps the client from printing an error on the console, past the app's logger. */
const handled: AgentStateMutation = { stopPropagation: true };

/** Goes through `runAgent`, since `run` skips the agent's middleware. Resolves at the closing event. */
export async function runAbstractAgent(shared: AbstractAgent, exchange: Exchange): Promise<void> {
  const { input, limits, signal } = exchange;
  const agent = copyFor(shared, exchange);
  let timer: NodeJS.Timeout | undefined;
  let abort = (): void => {};
  let closed = false;
  try {
    await new Promise<void>((resolve, reject) => {
      const silent = `The agent was silent for ${limits.idleTimeoutMs} ms.`;
      timer = setTimeout(() => reject(remoteError('remote_timeout', silent)), limits.idleTimeoutMs);
      abort = () => reject(signal.reason);
      signal.addEventListener('abort', abort);
      const fail = (error: unknown): void => reject(remoteError('remote_failed', error));
      agent
        .runAgent(input, {
          onEvent: ({ event }) => {
            if (closed || !timer) return;
            timer.refresh();
            try {
              closed = exchange.receive(event);
            } catch (error) {
              timer = void clearTimeout(timer);
              reject(error);
            }
            if (closed) resolve();
          },
          onRunFailed: ({ error }) => {
            fail(error);
            return handled;
          },
        })
        .then(() => reject(remoteError('remote_incomplete', 'The agent sent no closing event.')), fail);
    });
  } finally {
    timer = void clearTimeout(timer);
    signal.removeEventListener('abort', abort);
    agent.abortRun();
    void agent.detachActiveRun();
  }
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
