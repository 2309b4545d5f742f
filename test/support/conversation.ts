import { randomUUID } from 'node:crypto';
import { userMessage, type TestApp } from './app.js';
import { frames } from './sse.js';

const tools = [{ name: 'confirm', description: 'Ask the user to confirm' }];

/** One thread of a test app, spoken to in raw requests, as several tabs of one user would. */
export function conversation(app: Pick<TestApp, 'post' | 'json' | 'fetch'>, user = 'alice', agent = 'agent') {
  const threadId = randomUUID();
  const path = `/threads/${threadId}`;
  const post = (input: object, options: object = {}) =>
    app.post(agent, { threadId, tools, ...input }, { user, ...options });
  const events = async (response: Promise<Response>) => (await frames(await response)).map(({ event }) => event);
  const send = (input: object) => events(post(input));
  return {
    threadId,
    post,
    send,
    say: (text: unknown, id?: string, input?: object) => send({ messages: [userMessage(text, id)], ...input }),
    /** The status and body of a request that is refused. */
    refusal: async (input: object) => (await post(input)).json() as Promise<any>,
    read: (query = '') => app.json(`${path}${query}`, { user }),
    runs: async () => (await app.json(`${path}/runs`, { user })).runs,
    reload: () => events(app.fetch(`${path}/events`, { user })),
    replay: (runId: string) => events(app.fetch(`${path}/runs/${runId}/events`, { user })),
    patch: (body: object) => app.json(path, { user, method: 'PATCH', body }),
    stop: (runId: string) => app.json(`${path}/runs/${runId}/stop`, { user, method: 'POST' }),
    delete: () => app.fetch(path, { user, method: 'DELETE' }),
  };
}

export type Conversation = ReturnType<typeof conversation>;

export const interruptsOf = (events: any[]) => events.at(-1).outcome.interrupts;

/** The text that makes the teller pay. */
export const pay = (amount: number) => JSON.stringify([['pay', { amount }]]);

export const toolMessage = (toolCallId: string, content: string) => ({
  id: randomUUID(),
  role: 'tool' as const,
  toolCallId,
  content,
});
