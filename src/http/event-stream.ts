import { once } from 'node:events';
import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { AGUI_MEDIA_TYPE, EventEncoder } from '@ag-ui/encoder';
import { SMALL_BYTES, type MemoryAccount } from '../memory/memory-budget.js';
import { Deltas } from '../protocol/deltas.js';
import type { AguiFrame } from '../protocol/frame.js';
import type { WriteLoad } from './write-load.js';

/** An Express response, or a Fastify reply. */
export type PlatformResponse =
  ServerResponse | { raw: ServerResponse; hijack(): void; getHeaders(): OutgoingHttpHeaders };

export function rawResponse(response: PlatformResponse): ServerResponse {
  return 'raw' in response ? response.raw : response;
}

/** Leaves the response to whoever writes to its raw form, with the headers that the app has set so far. */
export function takeOver(response: PlatformResponse, headers: OutgoingHttpHeaders): ServerResponse {
  if (!('raw' in response)) return response.writeHead(200, headers);
  response.hijack();
  return response.raw.writeHead(200, { ...response.getHeaders(), ...headers });
}

const protobuf = new EventEncoder({ accept: AGUI_MEDIA_TYPE });

function wantsProtobuf(accept = ''): boolean {
  const named = accept
    .toLowerCase()
    .split(',')
    .find((entry) => entry.trim().startsWith(AGUI_MEDIA_TYPE));
  return named !== undefined && !/;\s*q=0(\.0*)?\s*$/.test(named);
}

/**
 * Writes frames to one response: one write per tick, and nothing at all until there is something to say. While the
 * process is busy, a delta that is not its message's first waits for the next ones.
 */
export class EventStream {
  started = false;
  /** Whether anything was written since the last heartbeat. */
  private active = true;
  private text = '';
  private binary: Uint8Array[] = [];
  private scheduled = false;
  /** Whether all that is unwritten may wait. */
  private mayWait = true;
  private lastTickAt = -Infinity;
  private isHolding = false;
  private holdTimer?: NodeJS.Timeout;
  private counting = false;
  private readonly deltas = new Deltas();
  private readonly raw: ServerResponse;
  private readonly isProtobuf: boolean;

  constructor(
    private readonly response: PlatformResponse,
    accept: string | undefined,
    private readonly unreadLimit: number,
    private readonly memory: MemoryAccount,
    private readonly load: WriteLoad,
    private readonly onStart: () => void,
  ) {
    this.raw = rawResponse(response);
    this.isProtobuf = wantsProtobuf(accept);
  }

  write(frame: AguiFrame): void {
    if (this.isProtobuf) this.binary.push(protobuf.encodeBinary(frame.event));
    else this.text += frame.id === undefined ? `data: ${frame.json}\n\n` : `id: ${frame.id}\ndata: ${frame.json}\n\n`;
    if (this.deltas.placeOf(frame.event) !== 'later') this.mayWait = false;
    this.start();
    if (this.scheduled) return;
    this.scheduled = true;
    process.nextTick(this.endTick);
  }

  /** Called twice per heartbeat interval, so that no silence outlasts one. Protobuf has no comments. */
  keepAlive(): void {
    if (!this.active && !this.isProtobuf) {
      this.start();
      this.send(':\n\n');
    } else this.active = false;
  }

  /** Waits for a reader that has fallen behind, and drops one that has stalled. */
  async caughtUp(withinMs: number): Promise<void> {
    if (this.raw.destroyed || !this.raw.writableNeedDrain || this.raw.writableLength < this.unreadLimit / 8) return;
    await once(this.raw, 'drain', { signal: AbortSignal.timeout(withinMs) }).catch(() => this.destroy());
  }

  end(): void {
    this.start();
    this.raw.end(this.take());
    this.countUnread();
  }

  /** Breaks the connection, which tells a client that the stream is not complete. */
  destroy(): void {
    this.raw.destroy();
  }

  private start(): void {
    if (this.started) return;
    this.started = true;
    takeOver(this.response, {
      'content-type': this.isProtobuf ? AGUI_MEDIA_TYPE : 'text/event-stream',
      // These keep compression middleware and nginx from holding events back.
      'cache-control': 'no-store, no-transform',
      'x-accel-buffering': 'no',
    });
    this.onStart();
  }

  private readonly endTick = (): void => {
    this.scheduled = false;
    if (this.raw.writableEnded) return;
    const now = performance.now();
    // A slow stream's delta would wait in vain, since the next one comes too late to share its write.
    const isFast = now - this.lastTickAt < this.load.holdMs;
    this.lastTickAt = now;
    if (!this.mayWait || !this.load.add(now) || !isFast) return this.send(this.take());
    if (this.isHolding) return;
    this.isHolding = true;
    this.holdTimer = this.holdTimer?.refresh() ?? setTimeout(this.endHold, this.load.holdMs);
  };

  private readonly endHold = (): void => {
    if (this.isHolding && !this.raw.writableEnded) this.send(this.take());
  };

  private send(data: string | Buffer): void {
    this.active = true;
    const unread = this.raw.writableLength;
    if (unread > this.unreadLimit || (unread > this.unreadLimit / 8 && this.memory.isOverdrawn)) return this.destroy();
    this.raw.write(data);
    if (unread + data.length >= SMALL_BYTES) this.countUnread();
  }

  /** Counts what waits in the socket against the user's budget, until it has gone out. */
  countUnread(): void {
    if (this.raw.destroyed || this.raw.writableLength < SMALL_BYTES) return;
    this.memory.hold(this.raw.writableLength);
    if (this.counting) return;
    this.counting = true;
    for (const event of ['drain', 'close']) this.raw.on(event, () => this.memory.release());
  }

  private take(): string | Buffer {
    const data = this.isProtobuf ? Buffer.concat(this.binary.splice(0)) : this.text;
    this.text = '';
    this.mayWait = true;
    this.isHolding = false;
    return data;
  }
}
