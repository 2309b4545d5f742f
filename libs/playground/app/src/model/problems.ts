import type { UserMessage } from '@ag-ui/client';
import { AguiHttpError } from 'nestjs-agui/client';
import { nameOf, partsOf } from './attachments.js';

/** A failure in the user's words. */
export interface Problem {
  message: string;
  code?: string;
  /** The server was not reached or was not ready, so the same request may work later. */
  isTransient: boolean;
}

// A refusal starts with the place in the request that it is about, which means nothing on screen.
const REQUEST_PATH = /^(?:messages|resume)(?:\[\d+\])?(?:\.content(?:\[(\d+)\])?|\.payload)?(?:: |\.)/;

/** `sent` is the message that the request carried, whose files a refusal may be about. */
export function problemOf(error: unknown, sent: UserMessage['content'] = ''): Problem {
  if (error instanceof AguiHttpError) {
    const { code, status } = error;
    const isTransient = status >= 502 && status <= 504;
    const isBare = !code && status >= 500;
    return {
      code,
      isTransient,
      message: isBare
        ? `The server ${isTransient ? 'is not available' : 'failed'} (HTTP ${status}).`
        : refusal(error, sent),
    };
  }
  // This is how fetch reports a network failure.
  if (error instanceof TypeError) return { message: 'The server cannot be reached.', isTransient: true };
  const message = error instanceof Error ? error.message : String(error);
  return { message, isTransient: error instanceof DOMException || message.startsWith('The event stream') };
}

export function errorText(error: unknown): string {
  return problemOf(error).message;
}

function refusal({ message, status, code }: AguiHttpError, sent: UserMessage['content']): string {
  if (code === 'answer_too_late')
    return 'Your answer was not used, because the request has been answered, replaced or has expired.';
  const [path = '', index] = REQUEST_PATH.exec(message) ?? [];
  const reason = message.slice(path.length);
  const blamed = partsOf(sent).filter((_, at) => (index ? at === Number(index) : status === 413));
  const names = blamed.flatMap((part) => (part.type === 'text' ? [] : nameOf(part)));
  return names.length > 0 ? `${names.join(', ')} could not be sent: ${reason}` : reason;
}
