import { contentToText } from '@ag-ui/core';
import type { ThreadView } from 'nestjs-agui';
import type { Locator, Page } from 'playwright-core';
import { until } from '../../support/sse.js';
import type { DemoBackend } from './demo-backend.js';

export interface ShownMessage {
  role: 'user' | 'assistant';
  text: string;
}

/** Presses the button that sets an action off. The random walk sometimes passes a double click. */
export type Press = (button: Locator) => Promise<void>;

export const click: Press = (button) => button.click();

/** How a user works one frontend. No method waits for the answer to what it does. */
export interface ChatDriver {
  /** Goes to a new chat with the agent `support`, or to the address of another tab, and signs in as `USER` if asked. */
  open(page: Page, url: string): Promise<void>;
  send(page: Page, text: string, press: Press): Promise<void>;
  /** Shown while an answer streams, and only then. */
  stopButton(page: Page): Locator;
  /** `index` counts the user's messages from 0. It must work during an answer and during an approval. */
  edit(page: Page, index: number, text: string, press: Press): Promise<void>;
  /** Regenerates the last turn. */
  regenerate(page: Page, press: Press): Promise<void>;
  /** Matches each open approval and question. */
  prompts(page: Page): Locator;
  /** Approves the first prompt or picks a day in it, or else denies or dismisses it. */
  answer(page: Page, accept: boolean, press: Press): Promise<void>;
  /** What the user and the agent said, in order, without reasoning, calls, subagents, buttons and notices. */
  messages(page: Page): Promise<ShownMessage[]>;
}

/** One line for each user message and each answer. Only letters and digits count, since Markdown is rendered. */
function linesOf(messages: ShownMessage[]): string[] {
  const lines: string[] = [];
  for (const { role, text } of messages) {
    const letters = text.replace(/[^\p{L}\p{N}]/gu, '');
    if (role === 'assistant' && lines.at(-1)?.startsWith('assistant')) lines.push(lines.pop() + letters);
    else if (letters) lines.push(`${role}: ${letters}`);
  }
  return lines;
}

function storedMessages({ messages }: ThreadView): ShownMessage[] {
  return messages.flatMap((message) =>
    (message.role === 'user' || message.role === 'assistant') && !message.subagentRunId
      ? { role: message.role, text: contentToText(message.content ?? '') }
      : [],
  );
}

/** Waits until the newest thread is at rest and the page shows just that. Otherwise it fails with the difference. */
export async function expectScreenToEqualThread(driver: ChatDriver, page: Page, backend: DemoBackend) {
  let thread: ThreadView;
  let shown: object;
  let stored: object;
  const compare = async () => {
    thread = await backend.newestThread();
    if (!thread) return false;
    const isAtRest = !thread.activeRunId && !thread.pendingToolCallIds.length;
    stored = { lines: linesOf(storedMessages(thread)), prompts: thread.interrupts.length, isAtRest: true };
    shown = {
      lines: linesOf(await driver.messages(page)),
      prompts: await driver.prompts(page).count(),
      isAtRest: isAtRest && !(await driver.stopButton(page).isVisible()),
    };
    return JSON.stringify(shown) === JSON.stringify(stored);
  };
  await until(compare).catch((error) => {
    expect(shown).toEqual(stored);
    throw error;
  });
  return thread;
}
