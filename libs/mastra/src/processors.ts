import type { ContentPart, UserMessage } from '@ag-ui/core';
import type { MastraDBMessage } from '@mastra/core/agent';
import type { RequestContext } from '@mastra/core/request-context';
import {
  isSummary,
  isTextFile,
  type AgentWriter,
  type LoopMessage,
  type ReplyWriter,
} from '../../adapter/src/index.js';
import type { MastraAgent, RunOptions } from './types.js';

// What processors keep of a run's input and output is what the thread keeps.

/** Revises each of `input` that the processors masked or left out. */
export function keepInput(
  input: UserMessage[],
  given: LoopMessage[],
  processed: MastraDBMessage[],
  writer: AgentWriter,
): void {
  const users = processed.filter(({ role }) => role === 'user');
  const madeUp = users.filter(({ id }) => !given.some((message) => message.id === id));
  for (const { id, content } of input.toReversed()) {
    const original = given.find((message) => message.id === id);
    if (!original) continue;
    const kept = users.find((message) => message.id === id) ?? madeUp.pop();
    if (!kept) {
      writer.reviseInput(id);
      continue;
    }
    const text = textsOf(kept.content.parts).join('\n');
    const hasFiles = typeof content !== 'string' && kept.content.parts.some(({ type }) => type === 'file');
    const before = textsOf(original.content).map((part) => part.trim());
    writer.maskInput({ id, role: 'user', content: hasFiles ? content.filter(isBinary) : '' }, text, before);
  }
}

/** Replaces the text that each reply streamed with that of `kept`, the agent's messages after its processors. */
export function keepOutput(streamed: Map<ReplyWriter, string>, kept: LoopMessage[]): void {
  const said = [...streamed].filter(([, text]) => text.trim());
  const texts = replyTexts(kept);
  if (said.every(([, text]) => texts.includes(text))) return;
  for (const [index, [reply, text]] of said.entries()) {
    // If a processor has merged or removed messages, the last reply says all that is left.
    const rest = index === said.length - 1 ? texts.join('\n\n') : '';
    const final = texts.length === said.length ? texts[index] : rest;
    if (final !== text) reply.replaceText(final);
  }
}

export function replyTexts(messages: LoopMessage[]): string[] {
  return messages
    .flatMap(({ role, content }) => (role === 'assistant' ? textsOf(content).join('') : []))
    .filter((text) => text.trim());
}

/** Whether a processor looks at the agent's text only after it has been streamed. */
export const checksAfterStreaming = hasProcessor('processOutputResult', 'processOutputStep');

/** Whether a processor looks at the agent's text only at the end of the run. */
export const checksResult = hasProcessor('processOutputResult');

function hasProcessor(...methods: string[]) {
  return async (
    agent: MastraAgent,
    requestContext: RequestContext | undefined,
    options: RunOptions,
  ): Promise<boolean> => {
    const processors = options.outputProcessors ?? (await agent.listConfiguredOutputProcessors(requestContext));
    // `createRun` is of a workflow, which may hold any processor.
    return processors.some((each) => [...methods, 'createRun'].some((key) => key in each));
  };
}

function textsOf(content: string | { type: string; text?: unknown; providerOptions?: unknown }[]): string[] {
  if (typeof content === 'string') return [content];
  return content.flatMap((part) => (part.type === 'text' && !isSummary(part.providerOptions) ? String(part.text) : []));
}

/** Links and text files reach the processors as text, so what is left of them is in the text that was kept. */
function isBinary(part: ContentPart): boolean {
  return part.type !== 'text' && part.source.type === 'data' && !isTextFile(part);
}
