import type { BaseMessage } from '@langchain/core/messages';

/** A content block or an output item in a provider's own form, which LangChain passes on without a type. */
export interface Block {
  type: string;
  id?: string;
  name?: string;
  index?: number;
  text?: string;
  [field: string]: unknown;
}

export const blocksOf = ({ content }: BaseMessage): Block[] =>
  typeof content === 'string' ? [] : (content as Block[]);

/** The blocks, or one for content that is a string. */
export const partsOf = (message: BaseMessage): Block[] =>
  typeof message.content === 'string' ? [{ type: 'text', text: message.content }] : blocksOf(message);

/** The items of a reply from OpenAI's Responses. */
export const outputOf = ({ response_metadata: metadata }: BaseMessage): Block[] =>
  (metadata as { output?: Block[] }).output ?? [];

/** Unlike `message.text`, this leaves out Gemini's thoughts. */
export function textOf(message: BaseMessage): string {
  if (typeof message.content === 'string') return message.content;
  return blocksOf(message)
    .map(({ type, text, thought }) => (type === 'text' && !thought ? text : ''))
    .join('');
}
