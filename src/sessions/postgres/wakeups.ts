import pg from 'pg';
import { digest } from '../../protocol/json.js';
import { Batch } from './batch.js';
import type { Sql } from './sql.js';

const RECONNECT_MS = 1000;
/** A connection that only listens would never notice that it died silently. */
const PROBE_MS = 5000;

/** LISTEN and NOTIFY between replicas. They only save a wait for the next poll, so failures are ignored. */
export class Wakeups {
  private readonly channel: string;
  private readonly notices: Batch<string>;
  private readonly listeners: ((thread: string) => void)[] = [];
  private client?: pg.Client;
  private timer?: NodeJS.Timeout;

  constructor(sql: Sql) {
    this.channel = `agui_${digest(sql.prefix)}`;
    // In a statement of its own, because NOTIFY makes the commits of the transactions that use it take turns.
    this.notices = new Batch<string>(
      sql,
      { thread: ['text', (thread) => thread] },
      ` SELECT n, pg_notify(${pg.escapeLiteral(this.channel)}, thread) FROM given`,
    );
  }

  send(thread: string): void {
    this.notices.run(thread).catch(() => undefined);
  }

  subscribe(listener: (thread: string) => void): void {
    this.listeners.push(listener);
  }

  listen(config: pg.ClientConfig): void {
    const client = (this.client = new pg.Client(config));
    const again = (): void => {
      if (this.client !== client) return;
      this.close();
      this.timer = setTimeout(() => this.listen(config), RECONNECT_MS * (0.5 + Math.random()));
    };
    client.on('error', again).on('end', again);
    client.on('notification', ({ payload = '' }) => this.listeners.forEach((listener) => listener(payload)));
    const statement = { text: `LISTEN ${pg.escapeIdentifier(this.channel)}`, query_timeout: PROBE_MS };
    const subscribe = async (): Promise<void> => {
      await client.query(statement);
      if (this.client === client) this.timer = setTimeout(() => void subscribe().catch(again), PROBE_MS);
    };
    client.connect().then(subscribe).catch(again);
  }

  close(): void {
    clearTimeout(this.timer);
    const { client } = this;
    this.client = undefined;
    client?.end().catch(() => undefined);
  }
}
