import type { Message } from '@ag-ui/client';

/**
 * Cuts a transcript down to what the server reads: the trailing user messages, and the turn before them.
 * That turn names the branch by its ids and carries the results of frontend tools, so its text is left out.
 */
export function trimTranscript(messages: Message[], storedResultIds: ReadonlySet<string>): Message[] {
  const lastAnswer = messages.findLastIndex(({ role }) => role !== 'user');
  const turnStart = messages.findLastIndex(({ role }, index) => role === 'user' && index < lastAnswer);
  // The last message always goes whole: the server compares it with its own to tell an edit from a regenerate.
  const firstWhole = Math.min(lastAnswer + 1, messages.length - 1);

  const outline = messages.slice(Math.max(turnStart, 0), firstWhole).map((message) => {
    const mayBeNewResult = message.role === 'tool' && !storedResultIds.has(message.id);
    return mayBeNewResult ? message : withoutText(message);
  });
  return [...outline, ...messages.slice(firstWhole)];
}

function withoutText(message: Message): Message {
  return message.role === 'activity' ? message : { ...message, content: '', encryptedValue: undefined };
}
