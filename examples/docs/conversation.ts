import { AguiConversation, type ConversationSnapshot } from 'nestjs-agui/client';

declare const threadId: string | undefined;
declare function render(snapshot: ConversationSnapshot): void;

const conversation = new AguiConversation({
  url: '/agui',
  agent: 'support',
  threadId, // undefined for a new chat
  tools: [{ name: 'local_time', description: "The user's local time", execute: () => new Date().toString() }],
});
conversation.subscribe(() => render(conversation.getSnapshot()));
export const leave = conversation.open();

export async function onSubmit(box: HTMLTextAreaElement): Promise<void> {
  if (await conversation.send(box.value)) box.value = '';
}
