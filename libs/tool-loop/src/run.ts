import {
  finishedEvent,
  historyItems,
  pushEvents,
  type AdapterContext,
  type AguiOutput,
  type FrameworkCall,
} from '../../../src/index.js';
import { Lane, type Loop } from './lane.js';
import { LinkedAttachments } from './linked-attachments.js';
import { toLoopMessages, type LoopItem, type LoopMessage } from './messages.js';
import { Speaker } from './speaker.js';

type Context = AdapterContext<LoopItem>;

function readHistory(context: Context, links: LinkedAttachments): LoopItem[] {
  return historyItems(context.history, (message): LoopItem[] => toLoopMessages(message, links));
}

/** Runs the loop that `open` makes over the thread's history. */
export function streamRun<TState>(
  context: Context,
  open: (lane: Lane, links: LinkedAttachments) => Promise<Loop<TState>>,
): AguiOutput {
  return pushEvents(async (emit) => {
    const { run } = context;
    const failed = new AbortController();
    const lane = new Lane(new Speaker(emit), AbortSignal.any([run.signal, failed.signal]), context);
    const links = new LinkedAttachments();
    try {
      context.keep(await lane.advance(await open(lane, links), readHistory(context, links)));
    } catch (error) {
      // Both frameworks go on working when nobody reads their stream.
      failed.abort();
      throw error;
    }
    emit(finishedEvent(run, lane.interrupts));
  });
}

/** Runs an approved call outside any loop. The module sends its result; only a subagent's events are sent here. */
export async function runApprovedCall(
  context: Context,
  call: FrameworkCall,
  execute: (lane: Lane, messages: LoopMessage[]) => Promise<unknown>,
): Promise<unknown> {
  const lane = new Lane(new Speaker((event) => context.run.emit(event)), context.run.signal, context);
  lane.speaker.markSent(call.toolCallId);
  const messages = readHistory(context, new LinkedAttachments()).filter((item) => item.role !== 'pause');
  const result = await execute(lane, messages);
  if (lane.waiting) {
    throw new Error(
      `The tool "${call.toolName}" paused after it was approved. Give it an approval or a pause, not both.`,
    );
  }
  return result;
}
