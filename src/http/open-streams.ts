import { setTimeout } from 'node:timers/promises';
import { Injectable, type BeforeApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { AguiSettings } from '../config/options.js';
import { ActiveRuns } from '../runs/active/active-runs.js';
import { TransientMap } from '../runs/active/transient-map.js';
import type { EventStream } from './event-stream.js';
import { WriteLoad } from './write-load.js';

const LAST_BYTES_WAIT_MS = 1000;

/** Keeps quiet streams alive with one timer, and cuts those that would keep the server from closing. */
@Injectable()
export class OpenStreams implements OnModuleInit, BeforeApplicationShutdown {
  readonly load: WriteLoad;
  private readonly streams = new TransientMap<number, EventStream>();
  private added = 0;
  private heartbeat?: NodeJS.Timeout;

  constructor(
    private readonly settings: AguiSettings,
    private readonly host: HttpAdapterHost,
    private readonly activeRuns: ActiveRuns,
  ) {
    this.load = new WriteLoad(settings.timing.deltaWaitMs);
  }

  /** Returns what removes it. */
  add(stream: EventStream): () => void {
    const id = this.added++;
    this.streams.set(id, stream);
    return () => this.streams.delete(id);
  }

  onModuleInit(): void {
    const beat = (): void => this.streams.values().forEach((stream) => stream.keepAlive());
    this.heartbeat = setInterval(beat, this.settings.timing.heartbeatMs / 2).unref();
    // Nest destroys global modules last. This step comes before any hook, while the app's providers still work.
    const adapter = this.host.httpAdapter as { beforeClose?(): unknown } | undefined;
    const beforeClose = adapter?.beforeClose?.bind(adapter);
    if (adapter) adapter.beforeClose = () => Promise.all([beforeClose?.(), this.activeRuns.drain()]);
  }

  /** This replica's runs have ended by now. What is left follows other replicas' runs, and can rejoin there. */
  async beforeApplicationShutdown(): Promise<void> {
    clearInterval(this.heartbeat);
    for (let waited = 0; this.streams.size && waited < LAST_BYTES_WAIT_MS; waited += 20) await setTimeout(20);
    this.streams.values().forEach((stream) => stream.destroy());
  }
}
