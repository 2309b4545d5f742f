import { StringDecoder } from 'node:string_decoder';
import { createParser } from 'eventsource-parser';
import { AguiException } from '../../../src/index.js';
import { parseBoundedJson } from '../../adapter/src/index.js';
import type { Exchange } from './exchange.js';
import { remoteError } from './remote-error.js';

/** Parsing costs many times the size of a text that is all brackets. A short one is cheap anyway, and is not scanned. */
const EVENT_LIMITS = { jsonValues: 1_000_000, jsonDepth: Infinity };

/** Reads a response body as server-sent events with JSON data. */
export class EventStreamReader {
  events = 0;
  private bytes = 0;
  private started = false;
  private afterCarriageReturn = false;
  private readonly decoder = new StringDecoder();
  private readonly parser;

  constructor(private readonly exchange: Pick<Exchange, 'limits' | 'receive'>) {
    this.parser = createParser({
      maxBufferSize: exchange.limits.maxEventLength,
      onEvent: ({ data }) => this.dispatch(data),
      // The other errors are lines that the standard says to ignore.
      onError: ({ type }) => type === 'max-buffer-size-exceeded' && this.refuse('maxEventLength'),
    });
  }

  feed(chunk: Buffer): void {
    this.bytes += chunk.length;
    if (this.bytes > this.exchange.limits.maxResponseBytes) this.refuse('maxResponseBytes');
    const text = this.decoder.write(chunk);
    if (text) this.parser.feed(this.normalise(text));
  }

  /** The parser keeps a decoded byte order mark, and holds back a line that ends in CR until more arrives. */
  private normalise(text: string): string {
    const skip = (!this.started && text[0] === '\uFEFF') || (this.afterCarriageReturn && text[0] === '\n');
    this.started = true;
    this.afterCarriageReturn = text.endsWith('\r');
    return (skip ? text.slice(1) : text).replace(/\r\n?/g, '\n');
  }

  private dispatch(data: string): void {
    if (data.length > this.exchange.limits.maxEventLength) this.refuse('maxEventLength');
    let event: unknown;
    try {
      event = data.length > EVENT_LIMITS.jsonValues ? parseBoundedJson(data, EVENT_LIMITS) : JSON.parse(data);
    } catch (error) {
      if (error instanceof AguiException && error.code === 'limit_exceeded')
        throw remoteError('remote_too_large', 'An event holds too many values.');
      if (/^\s*(\[DONE\]\s*)?$/.test(data)) return;
      throw remoteError('remote_invalid', `The data of event ${this.events + 1} is not JSON.`);
    }
    this.events++;
    this.exchange.receive(event);
  }

  private refuse(limit: 'maxEventLength' | 'maxResponseBytes'): void {
    throw remoteError('remote_too_large', `The response is over ${limit} (${this.exchange.limits[limit]}).`);
  }
}
