import type { Message } from '@copilotkit/react-core/v2';

/** What a subagent says is also the result of the call that started it, so it would show twice. */
export function withoutSubagents(messages: Message[]): Message[] {
  return messages.filter(({ subagentRunId }) => !subagentRunId);
}
