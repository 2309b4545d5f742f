import type { AGUIEvent } from '@ag-ui/core';

/** An event with its place in the run. It is serialised at most once, however many readers it has. */
export class AguiFrame {
  /** On the RUN_ERROR of a run that this process ran, what was thrown. It is never sent or stored. */
  declare readonly cause?: unknown;
  private parsed?: AGUIEvent;
  private serialised?: string;

  /** `id` is what `Last-Event-ID` refers to. Snapshots, which are not part of a run, have none. */
  constructor(
    event: AGUIEvent | string,
    readonly id?: number,
    json?: string,
  ) {
    this.parsed = typeof event === 'string' ? undefined : event;
    this.serialised = typeof event === 'string' ? event : json;
  }

  get event(): AGUIEvent {
    return (this.parsed ??= JSON.parse(this.serialised!) as AGUIEvent);
  }

  /** Makes a frame a message for Nest's `@Sse()`. */
  get data(): string {
    return this.json;
  }

  get json(): string {
    return (this.serialised ??= JSON.stringify(this.parsed));
  }
}
