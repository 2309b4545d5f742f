import { setTimeout } from 'node:timers/promises';
import { EventSourceParserStream } from 'eventsource-parser/stream';

export interface Frame {
  id?: number;
  event: any;
}

/** A response's frames as they arrive. Leaving the loop closes the connection. */
export async function* framesOf(response: Response): AsyncGenerator<Frame> {
  if (!response.ok) throw new Error(`${response.status} ${await response.text()}`);
  const messages = response.body!.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
  for await (const { id, data } of messages as any)
    yield { id: id === undefined ? undefined : Number(id), event: JSON.parse(data) };
}

/** Reads up to and including the first event that `isLast` accepts, or to the end. The stream stays open. */
export async function take(stream: AsyncGenerator<Frame>, isLast: (event: any) => boolean = () => false) {
  const taken: Frame[] = [];
  for (let next = await stream.next(); !next.done; next = await stream.next()) {
    taken.push(next.value);
    if (isLast(next.value.event)) break;
  }
  return taken;
}

export const frames = (response: Response) => take(framesOf(response));

export const textOf = (events: any[]) =>
  events
    .map((entry) => entry.event ?? entry)
    .filter(({ type }) => type === 'TEXT_MESSAGE_CONTENT')
    .map(({ delta }) => delta)
    .join('');

/** Waits until `read` gives something truthy. */
export async function until<T>(read: () => T | Promise<T>, timeoutMs = 30_000): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await setTimeout(20)) {
    const value = await read();
    if (value) return value;
  }
  throw new Error(`Gave up waiting for ${read.toString()}`);
}
