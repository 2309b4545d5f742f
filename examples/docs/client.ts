import { randomUUID, type Message } from '@ag-ui/client';
import { AguiClient, AguiHttpAgent, AguiHttpError } from 'nestjs-agui/client';

declare const threadId: string;
declare function accessToken(): Promise<string>;
declare function render(messages: readonly Message[]): void;

const agent = new AguiHttpAgent({
  url: '/agui',
  agent: 'support',
  threadId,
  headers: async () => ({ authorization: `Bearer ${await accessToken()}` }),
});
agent.subscribe({ onMessagesChanged: ({ messages }) => render(messages) });

export async function onPageLoad(): Promise<void> {
  await agent.connectAgent(); // history, state, open interrupts, and the rest of a live answer
}

export async function onSend(content: string): Promise<void> {
  agent.addMessage({ id: randomUUID(), role: 'user', content });
  await agent.runAgent();
}

export function onStop(): void {
  agent.abortRun();
}

export async function onDecision(approved: boolean): Promise<void> {
  await agent.runAgent({
    resume: agent.pendingInterrupts.map(({ id }) => ({ interruptId: id, status: 'resolved', payload: { approved } })),
  });
}

const client = new AguiClient({ url: 'https://api.example.com/agui', credentials: 'include' });

export async function titleOf(id: string): Promise<string | undefined> {
  try {
    return (await client.getThread(id, { limit: 1 })).title;
  } catch (error) {
    if (error instanceof AguiHttpError && error.code === 'thread_not_found') return undefined;
    throw error;
  }
}
