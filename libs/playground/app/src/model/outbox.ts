import type { UserMessage } from '@ag-ui/client';
import { contentOf, textOf, type MediaPart } from './attachments.js';
import { draft } from './saved.js';
import type { Store } from './store.js';
import type { Turn } from './turns.js';

/** What is in a message box. Files are apart, so that a key press does not save them again. */
export interface Box {
  text: Store<string | undefined>;
  files: Store<MediaPart[] | undefined>;
}

interface Unconfirmed {
  text: string;
  files: MediaPart[];
  /** How many turns the thread had before it. */
  position: number;
}

function boxOf(name: string): Box {
  return { text: draft(`message:${name}`), files: draft(`files:${name}`) };
}

/** Shared by all threads that have not started, so that choosing another agent keeps it. */
export const NEW_THREAD_BOX = boxOf('new');

/** Takes a message from the box to the server. Until the server confirms it, it is saved, and can come back. */
export class Outbox {
  box: Box;
  private readonly unconfirmed: Store<Unconfirmed | undefined>;
  private isSending = false;

  constructor(
    private readonly threadId: string,
    isNew: boolean,
  ) {
    this.box = isNew ? NEW_THREAD_BOX : boxOf(threadId);
    this.unconfirmed = draft(`unconfirmed:${threadId}`);
  }

  /** A page was reloaded while it sent a message, and the thread has not shown that message yet. */
  get isInDoubt(): boolean {
    return !this.isSending && this.unconfirmed.get() !== undefined;
  }

  async send(position: number, deliver: (content: UserMessage['content']) => Promise<boolean>): Promise<void> {
    const from = this.box;
    const { text, files } = take(from);
    this.unconfirmed.set({ text, files, position });
    this.box = boxOf(this.threadId);
    this.isSending = true;
    if (await deliver(contentOf(text, files))) this.unconfirmed.set(undefined);
    else this.giveBack(from);
    this.isSending = false;
  }

  confirmIfAmong(turns: Turn[]): void {
    if (!this.isInDoubt) return;
    const { text, position } = this.unconfirmed.get()!;
    if (turns.slice(position).some(({ question }) => question && textOf(question.content) === text))
      this.unconfirmed.set(undefined);
  }

  /** Moves the unconfirmed message, and all that was typed since, to the start of a box. */
  giveBack(target: Box): void {
    const pieces = [this.unconfirmed.get() ?? [], take(this.box), take(target)].flat();
    target.text.set(pieces.flatMap(({ text }) => text || []).join('\n'));
    target.files.set(pieces.flatMap(({ files }) => files));
    this.unconfirmed.set(undefined);
    this.box = target;
  }
}

function take(box: Box): { text: string; files: MediaPart[] } {
  const content = { text: box.text.get() ?? '', files: box.files.get() ?? [] };
  box.text.set(undefined);
  box.files.set(undefined);
  return content;
}
