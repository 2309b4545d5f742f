import type { RunAgentInput } from '@ag-ui/client';
import { ExportedMessageRepository, type ThreadHistoryAdapter, type ThreadState } from '@assistant-ui/react';
import { fromAgUiMessages } from '@assistant-ui/react-ag-ui';
import { AguiHttpAgent, AguiHttpError, type ThreadView } from 'nestjs-agui/client';

/** Gives assistant-ui the thread that the server has stored, and the rest of a run that is still going. */
export class StoredThreadAgent extends AguiHttpAgent {
  private rejoinNext = false;

  readonly history: ThreadHistoryAdapter = {
    load: async () => {
      const thread = await this.client.getThread(this.threadId).catch(ignoreNewThread);
      if (!thread) return { messages: [] };
      this.rejoinNext = thread.activeRunId !== undefined;
      return {
        ...ExportedMessageRepository.fromArray(fromAgUiMessages(withOpenCalls(thread))),
        state: thread.state as ThreadState['state'],
        unstable_resume: this.rejoinNext,
      };
    },
    // The server stores each message as it runs.
    append: async () => {},
  };

  /** assistant-ui resumes by starting a run, so that one follows the live run instead. */
  override run(input: RunAgentInput): ReturnType<AguiHttpAgent['run']> {
    const rejoin = this.rejoinNext;
    this.rejoinNext = false;
    return rejoin ? this.connect(input) : super.run(input);
  }
}

/** assistant-ui looks for what is still unanswered in the metadata of the last assistant message. */
function withOpenCalls({ messages, interrupts, pendingToolCallIds }: ThreadView): unknown[] {
  const last = messages.findLast(({ role }) => role === 'assistant');
  const custom = { agui: { interrupts, pendingToolCallIds } };
  return messages.map((message) => (message === last ? { ...last, metadata: { ...last.metadata, custom } } : message));
}

function ignoreNewThread(error: unknown): undefined {
  if (!(error instanceof AguiHttpError && error.code === 'thread_not_found')) throw error;
}
