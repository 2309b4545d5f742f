import { randomUUID } from 'node:crypto';
import type { Message } from '@ag-ui/core';
import { userMessage, type TestApp } from '../support/app.js';

export const alice = 'acme/alice';

const highlight = {
  name: 'highlight',
  description: 'Highlight a row',
  parameters: { type: 'object', properties: { key: { type: 'string' } }, required: ['key'] },
};

interface Shown {
  threadId: string;
  agent: string;
  messages?: Message[];
  state?: unknown;
}

/** A browser tab on one thread, with the stock client. */
export function openTab(app: Pick<TestApp, 'client'>, { threadId, agent, messages = [], state }: Shown, user = alice) {
  const client = app.client(agent, { threadId, user });
  client.setMessages(messages);
  client.setState(state ?? {});
  const run = async (parameters: object = {}) => {
    const events: any[] = [];
    const onEvent = ({ event }) => void events.push(event);
    await client.runAgent({ runId: randomUUID(), tools: [highlight], ...parameters }, { onEvent });
    const closing = events.at(-1);
    const said = events.filter(({ type, subagentRunId }) => type === 'TEXT_MESSAGE_CONTENT' && !subagentRunId);
    return {
      ended: closing.type === 'RUN_ERROR' ? closing.code : (closing.outcome?.type ?? 'success'),
      text: said.map(({ delta }) => delta).join(''),
      interrupts: closing.outcome?.interrupts ?? [],
    };
  };
  return {
    client,
    run,
    say: (content: unknown, parameters?: object) => (client.addMessage(userMessage(content)), run(parameters)),
    answer: ({ interrupts }: { interrupts: { id: string }[] }, payload: unknown) =>
      run({ resume: interrupts.map(({ id }) => ({ interruptId: id, status: 'resolved', payload })) }),
  };
}
